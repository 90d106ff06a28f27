// softmax over the rows of an f32 matrix, through the C++ layer.
#include <algorithm>
#include <cmath>
#include <stridecheck/core/plugin.hpp>

SC_PLUGIN(plugin) {
  plugin.op<float>("softmax", "rank == 2, axis == -1", [](const stridecheck::plugin::Call& call) {
    const auto x = call.input<float>("x");
    const auto out = call.output<float>();
    for (int64_t i = 0; i < x.shape[0]; ++i) {
      float top = -INFINITY;
      double total = 0;
      for (int64_t j = 0; j < x.shape[1]; ++j) top = std::max(top, x(i, j));
      for (int64_t j = 0; j < x.shape[1]; ++j) total += out(i, j) = std::exp(x(i, j) - top);
      for (int64_t j = 0; j < x.shape[1]; ++j) out(i, j) = static_cast<float>(out(i, j) / total);
    }
  });
}
