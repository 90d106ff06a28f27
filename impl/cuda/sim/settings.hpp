// What kind of machine is emulated. docs/cuda.md lists the words of STRIDECHECK_EMULATOR.
#pragma once

#include <cstddef>
#include <string>

#include "emulator.hpp"

namespace stridecheck::sim {

struct Settings {
  /// Throws Error for a word that it does not know.
  static Settings from_environment();

  bool harsh = false;     ///< The first GPU is then like the second.
  std::string exclusive;  ///< A file that the one process with a context locks, or nothing.
  bool virtual_memory = true;
  bool pools = true;
  int architecture = 90;
  int oldest_code = 0;  ///< The oldest architecture that the kernels count as built for.
  int driver_version = CUDART_VERSION;
  std::size_t memory_bytes = 0;
};

}  // namespace stridecheck::sim
