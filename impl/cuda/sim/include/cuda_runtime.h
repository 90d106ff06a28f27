// Stands in for CUDA's header of this name when a .cu file is compiled for the emulator.
#pragma once

#define SC_CUDA_SIM 1

#include "sim/intrinsics.hpp"
#include "sim/language.hpp"
#include "sim/runtime.hpp"
#include "sim/warp.hpp"
