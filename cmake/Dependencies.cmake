set(missing "")
macro(require_package debian_package name)
  list(APPEND debian_packages ${debian_package})
  find_package(${name} ${ARGN} QUIET)
  if(NOT ${name}_FOUND)
    string(APPEND missing " ${debian_package}")
  endif()
endmacro()

require_package(libbenchmark-dev benchmark 1.7)
require_package(libboost-context-dev Boost 1.74 CONFIG COMPONENTS context)
require_package(libcli11-dev CLI11 2.1)
require_package(libdlpack-dev dlpack)
require_package(libfmt-dev fmt 9)
require_package(libhwy-dev hwy 1.0)
require_package(nlohmann-json3-dev nlohmann_json 3.11)
if(missing)
  message(FATAL_ERROR "Some libraries are missing or too old. On Debian 12 or later, run:\n apt-get install${missing}\n"
    "Without root, use environment.yml.")
endif()
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(Threads REQUIRED)

if(STRIDECHECK_PEERS)
  find_package(Eigen3 REQUIRED NO_MODULE)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(OpenBLAS REQUIRED IMPORTED_TARGET openblas)
endif()

if(STRIDECHECK_TESTS)
  find_package(GTest 1.12 REQUIRED)
  include(GoogleTest)
  enable_testing()
endif()

# Highway, held to the instruction sets that the kernels are written and tested for.
add_library(stridecheck_highway INTERFACE)
add_library(stridecheck::highway ALIAS stridecheck_highway)
target_link_libraries(stridecheck_highway INTERFACE hwy::hwy)
list(TRANSFORM STRIDECHECK_VECTOR_SETS REPLACE "(.+)" "HWY_\\1|" OUTPUT_VARIABLE vector_sets)
string(JOIN "" vector_sets ${vector_sets})
target_compile_definitions(stridecheck_highway INTERFACE HWY_COMPILE_ALL_ATTAINABLE
  "HWY_DISABLED_TARGETS=(~(${vector_sets}HWY_EMU128|HWY_SCALAR))")
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  # Highway's NEON code asks for this, and GCC cannot inline it into std::array unless that has it too.
  # No kernel uses an instruction that it adds.
  target_compile_options(stridecheck_highway INTERFACE -march=armv8-a+crypto)
endif()
