// What the two Tensor examples share.
#pragma once

#include <cmath>
#include <iostream>
#include <stridecheck/impl/tensor/ops.hpp>

/// Runs a computation on the named device and on the reference, and prints how far apart they are.
template <class Computation>
bool agrees_with_reference(std::string_view name, Computation computation) {
  using namespace stridecheck::tensor;
  for (const Device device : {Device::cpu, Device::cuda, Device::cuda_sim}) {
    if (name != name_of(device)) continue;
    const Tensor result = computation(device);
    const Tensor expected = computation(Device::reference).to(Device::cpu);
    const double error =
        std::sqrt(sum(square(result.to(Device::cpu) - expected)).get() / sum(square(expected)).get());
    std::cout << to_string(result.reshape({-1}), "result") << "\nrelative error: " << error << '\n';
    return error < 1e-5;
  }
  throw InputError("the device must be cpu, cuda or cuda-sim");
}

template <class Example>
int run_example(Example example) {
  try {
    return example() ? 0 : 1;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 2;
  }
}
