// One block of GPT-2 small.
//   transformer [DEVICE]     checks it against the reference
//   transformer time FILE    writes its weights, input and output, and then times it once for each line of
//   stdin
#include <chrono>
#include <cmath>
#include <fstream>
#include <iostream>
#include <stridecheck/impl/tensor/ops.hpp>

#include "compare.hpp"
#include "stridecheck/impl/tensor/transformer.hpp"

using namespace stridecheck::tensor;

constexpr Index width = 768;
constexpr Index heads = 12;
constexpr Index head_width = width / heads;

struct Layer {
  Tensor weight;
  Tensor bias;
};

struct Block {
  explicit Block(Device device) {
    std::uint64_t seed = 0;
    const auto layer = [&](const Dims& shape, double low, double high) {
      const Tensor weight = uniform(shape, low, high, ++seed, DType::f32, device);
      return Layer{weight, uniform({shape[0]}, -0.1, 0.1, ++seed, DType::f32, device)};
    };
    first_norm = layer({width}, 0.5, 1.5);
    projection = layer({3 * width, width}, -0.05, 0.05);
    mixing = layer({width, width}, -0.05, 0.05);
    second_norm = layer({width}, 0.5, 1.5);
    widening = layer({4 * width, width}, -0.05, 0.05);
    narrowing = layer({width, 4 * width}, -0.05, 0.05);
  }

  Tensor attention(const Tensor& x) const {
    // The heads are views: nothing is copied to split them, or to join them again.
    const Tensor qkv = linear(x, projection.weight, projection.bias)
                           .view({1, -1, 3, heads, head_width})
                           .permute({2, 0, 3, 1, 4});

    const Tensor joined = empty_like(x);
    attention_out(joined.view({1, -1, heads, head_width}).transpose(1, 2), qkv[0], qkv[1], qkv[2],
                  {.causal = stridecheck::Causal::top_left});
    return linear(joined, mixing.weight, mixing.bias);
  }

  Tensor operator()(const Tensor& x) const {
    const Tensor mixed = attention(layer_norm(x, first_norm.weight, first_norm.bias)) += x;
    const Tensor hidden =
        linear(layer_norm(mixed, second_norm.weight, second_norm.bias), widening.weight, widening.bias);
    return mixed += linear(hidden.gelu_tanh_(), narrowing.weight, narrowing.bias);
  }

  Layer first_norm, projection, mixing, second_norm, widening, narrowing;
};

void serve_times(const char* path) {
  const Block block(Device::cpu);
  const Tensor x = uniform({1024, width}, -1, 1, 100);
  std::ofstream file(path, std::ios::binary);
  const auto write = [&](const Tensor& tensor) {
    file.write(static_cast<const char*>(tensor.data()), 4 * tensor.size());
  };
  for (const Layer& layer : {block.first_norm, block.projection, block.mixing, block.second_norm,
                             block.widening, block.narrowing}) {
    write(layer.weight);
    write(layer.bias);
  }
  write(x);
  write(block(x));
  file.close();
  for (std::string line; std::getline(std::cin, line);) {
    const auto start = std::chrono::steady_clock::now();
    block(x);
    std::cout << std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() << '\n'
              << std::flush;
  }
}

int main(int argc, char** argv) {
  return run_example([&] {
    if (argc == 3 && argv[1] == std::string("time")) {
      serve_times(argv[2]);
      return true;
    }
    return agrees_with_reference(argc > 1 ? argv[1] : "cpu", [](Device device) {
      return Block(device)(uniform({24, width}, -1, 1, 100, DType::f32, device));
    });
  });
}
