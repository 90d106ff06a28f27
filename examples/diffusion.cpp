// Where a U-Net's decoder takes in a skip connection: cat, group norm and SiLU, on channels-last images.
//   diffusion [DEVICE]
#include <stridecheck/impl/tensor/ops.hpp>

#include "compare.hpp"

using namespace stridecheck::tensor;

Tensor decoder_step(Device device) {
  const auto image = [&](Index channels, Index side, std::uint64_t seed) {
    return uniform({2, side, side, channels}, -2, 3, seed, DType::f32, device).permute({0, 3, 1, 2});
  };
  const Tensor skip = image(32, 16, 1);
  // Twice as large, by repeating each pixel.
  const Tensor upsampled =
      image(64, 8, 2).unsqueeze(3).unsqueeze(5).expand({-1, -1, -1, 2, -1, 2}).reshape({2, 64, 16, 16});

  const Tensor joined = cat({upsampled, skip}, 1);
  const Tensor time_embedding = uniform({2, 96}, -1, 1, 3, DType::f32, device);
  joined.add_(time_embedding, 0);
  const Tensor weight = uniform({96}, 0.5, 1.5, 4, DType::f32, device);
  return group_norm(joined, 32, weight, weight - 1).silu_();
}

int main(int argc, char** argv) {
  return run_example([&] { return agrees_with_reference(argc > 1 ? argv[1] : "cpu", decoder_step); });
}
