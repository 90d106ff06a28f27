// A correct neg. Each variant adds a kernel that could never be run.
#include <stridecheck/core/plugin.hpp>

SC_PLUGIN(plugin) {
  const auto neg = [](const stridecheck::plugin::Call& call) {
    const auto x = call.input<float>("x");
    const auto out = call.output<float>();
    for (int64_t i = 0; i < x.size(); ++i) out[i] = -x[i];
  };
  plugin.op<float>("neg", "dense", neg);
  if (plugin.variant == "misspelt") plugin.op<float>("sofmax", "", neg);
  if (plugin.variant == "twice") plugin.op<float>("neg", "", neg);
  if (plugin.variant == "mistyped") plugin.op<int8_t>("exp", "", neg);
}
