#include "stridecheck/impl/peers/eigen/tensors.hpp"

namespace stridecheck::eigen {
namespace {

template <class T, int Rank = 2>
bool shuffle(const plan::LoopNest& nest, const Context& context) {
  if constexpr (Rank < most_shuffled_axes) {
    if (nest.axes.size() > Rank) return shuffle<T, Rank + 1>(nest, context);
  }
  const auto shuffles = as_shuffles(nest, Rank, context);
  if (!shuffles) return false;
  const Shuffled& x = (*shuffles)[1];
  tensor<T, Rank>(nest.origin[0], (*shuffles)[0].dimensions).device(context.device) =
      tensor<T, Rank>(nest.origin[1], x.dimensions).shuffle(to_array<Rank>(x.order));
  return true;
}

template <class T>
void copy_as(const plan::LoopNest& nest, const Context& context) {
  if (shuffle<T>(nest, context)) return;
  for_each_run(nest, context, [](const Run& run) {
    if (run.stride[0] == 1 && run.stride[1] == 1) {
      contiguous<T>(run, 0) = contiguous<T>(run, 1);
    } else if (run.stride[0] == 1 && run.stride[1] == 0) {
      contiguous<T>(run, 0) = constant<T>(run, 1);
    } else {
      strided<T>(run, 0) = strided<T>(run, 1);
    }
  });
}

}  // namespace

void copy(plan::LoopNest nest, const Context& context) {
  if (nest.count() == 0) return;
  plan::simplify(nest);
  switch (nest.element_bytes[0]) {
    case 1: copy_as<std::int8_t>(nest, context); break;
    case 2: copy_as<Eigen::half>(nest, context); break;
    case 4: copy_as<float>(nest, context); break;
    default: copy_as<double>(nest, context);
  }
}

}  // namespace stridecheck::eigen
