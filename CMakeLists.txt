cmake_minimum_required(VERSION 3.25)
project(stridecheck VERSION 0.1.0 LANGUAGES C CXX)

option(STRIDECHECK_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(STRIDECHECK_PEERS "Build the peer backends, for this machine's CPU only" ON)
option(STRIDECHECK_CUDA "Build the cuda backend, if there is a CUDA toolkit" ON)
option(STRIDECHECK_WERROR "Treat warnings as errors" OFF)
set(STRIDECHECK_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/Settings.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)
include(cmake/EmulatedSources.cmake)
include(cmake/Targets.cmake)

add_subdirectory(core)
add_subdirectory(reference)
add_subdirectory(impl)
add_subdirectory(conformance)
add_subdirectory(perf)
add_subdirectory(cli)
add_subdirectory(python)

include(cmake/Install.cmake)
