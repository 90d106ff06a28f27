#pragma once

#include <cuda_runtime.h>

#include <string>

namespace stridecheck::sim {

/// Which of CUDA's limits a launch breaks, or nothing.
std::string broken_limit(const Launch& launch, std::size_t allowed_shared_bytes);

/// What becomes of an access to an address that is not there.
enum class Stray : std::uint8_t {
  passed_on,  ///< To whoever handled the signal before, who may know the operand that was overrun.
  named,      ///< An illegal address, with the kernel and the thread.
  illegal,    ///< An illegal address, and no more.
};

/// Runs the blocks one after another. Throws Fault.
void run_grid(const Launch& launch, std::size_t allowed_shared_bytes,
              const std::function<Stray(const void*)>& treatment);

}  // namespace stridecheck::sim
