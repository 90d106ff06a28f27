# A project of its own, which builds against an installed stridecheck:
#   cmake -S examples -B build/examples -DCMAKE_PREFIX_PATH=$(stridecheck --prefix)
#   cmake --build build/examples && ctest --test-dir build/examples
cmake_minimum_required(VERSION 3.25)
project(stridecheck_examples LANGUAGES C CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

# Without nvcc, a .cu plugin still builds for the emulator.
include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  set(CMAKE_CUDA_ARCHITECTURES 80)
  enable_language(CUDA)
endif()

find_package(stridecheck REQUIRED)
enable_testing()

stridecheck_add_plugin(relu SOURCES relu_plugin.c)
stridecheck_add_plugin(softmax SOURCES softmax_plugin.cpp ARGS --strict)
stridecheck_add_plugin(row_sum SOURCES row_sum_plugin.cu)
