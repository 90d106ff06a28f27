find_package(benchmark 1.7 REQUIRED)
set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS context)
find_package(CLI11 2.1 REQUIRED)
find_package(dlpack REQUIRED)
find_package(fmt 9 REQUIRED)
find_package(hwy 1.0 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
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
target_compile_definitions(stridecheck_highway INTERFACE HWY_COMPILE_ALL_ATTAINABLE
  "HWY_DISABLED_TARGETS=(~(HWY_AVX3|HWY_AVX2|HWY_SSE4|HWY_NEON|HWY_EMU128|HWY_SCALAR))")
