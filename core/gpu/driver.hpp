// NVIDIA's driver, or the emulator in its place. Either is loaded at run time, so checking someone's
// GPU kernels needs no CUDA toolkit.
#pragma once

#include <string>

#include "stridecheck/core/gpu/driver_api.hpp"

namespace stridecheck::gpu {

enum class Library : std::uint8_t { nvidia, emulator };

struct Driver {
  /// Throws InputError if it is missing, or finds no GPU.
  static const Driver& load(Library library);

  std::string describe(Result result) const;
  /// Throws BackendError unless it is a success.
  void check(Result result, std::string_view what) const;

#define SC_MEMBER(name, ...) Result (*name)(__VA_ARGS__) = nullptr;
  SC_DRIVER_FUNCTIONS(SC_MEMBER)
#undef SC_MEMBER

  /// Only the emulator has this. It reports, once, work that was dropped or a launch that failed unheeded.
  Result (*emulator_status)() = nullptr;
};

/// Throws the InputError that tests take as their cue to skip.
[[noreturn]] void refuse_for_lack_of_gpu(std::string_view reason);

}  // namespace stridecheck::gpu
