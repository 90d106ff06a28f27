// What the two APIs share: the GPUs, each thread's contexts and errors, and the frame of every call.
#pragma once

#include "gpu.hpp"

namespace stridecheck::sim {

inline constexpr int gpu_count = 2;

/// Runs one call at a time, and turns what it throws into a code.
cudaError_t guarded(const std::function<void()>& work);

// For use inside `guarded`. Each throws Error.
void initialise();
void require_initialised();
Gpu& gpu_numbered(int number);

struct ThreadState {
  std::vector<Gpu*> contexts;            ///< The last is current.
  cudaError_t last_error = cudaSuccess;  ///< The runtime's.
  cudaError_t unchecked_launch = cudaSuccess;
  cudaError_t described = cudaSuccess;
  std::string description;
};

ThreadState& this_thread();

/// For the latest error of this thread, it tells the whole story.
const char* describe(cudaError_t error);

}  // namespace stridecheck::sim
