// In the place of a backend that needs the CUDA toolkit, so that asking for it gets a reason.
#include <cstdio>

#include "stridecheck/core/plugin.h"

const ScBackend* stridecheck_backend(const char* /*variant*/, ScMessage* why) {
  std::snprintf(why->text, sizeof why->text,
                "this build has no CUDA toolkit; cuda-sim runs the same kernels on the CPU");
  return nullptr;
}
