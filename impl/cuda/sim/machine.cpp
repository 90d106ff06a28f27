#include "machine.hpp"

#include <unistd.h>

#include <mutex>

namespace stridecheck::sim {
namespace {

struct Machine {
  Settings settings = Settings::from_environment();
  std::array<Gpu, gpu_count> gpus{Gpu(0, settings), Gpu(1, settings)};
  pid_t process = getpid();
};

/// Never destroyed, since other static objects may hold device memory.
Machine* the_machine = nullptr;

}  // namespace

cudaError_t guarded(const std::function<void()>& work) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  ThreadState& thread = this_thread();
  try {
    work();
    return cudaSuccess;
  } catch (const Error& error) {
    thread.described = error.code();
    thread.description = error.what();
  } catch (const std::bad_alloc&) {
    thread.described = cudaErrorMemoryAllocation;
    thread.description = "out of memory";
  }
  return thread.described;
}

void initialise() {
  if (the_machine == nullptr) the_machine = new Machine;
  require_initialised();
}

void require_initialised() {
  require(the_machine != nullptr, "cuInit has not been called", cudaErrorInitializationError);
  require(!the_machine->settings.harsh || the_machine->process == getpid(),
          "the driver was started before a fork", cudaErrorInitializationError);
}

Gpu& gpu_numbered(int number) {
  require_initialised();
  require(number >= 0 && number < gpu_count, "invalid device ordinal", cudaErrorInvalidDevice);
  return the_machine->gpus[static_cast<std::size_t>(number)];
}

ThreadState& this_thread() {
  thread_local ThreadState state;
  return state;
}

const char* describe(cudaError_t error) {
  if (error == cudaSuccess) return "no error";
  return error == this_thread().described ? this_thread().description.c_str() : "an earlier error";
}

}  // namespace stridecheck::sim
