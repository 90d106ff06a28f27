stridecheck_library(perf
  SOURCES arithmetic_limit.cpp benchmark_json.cpp measure.cpp memory_limit.cpp sampler.cpp stream_loop.cpp workloads.cpp
  PUBLIC stridecheck::judge benchmark::benchmark
  PRIVATE stridecheck::highway OpenMP::OpenMP_CXX)

file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/workloads ${STRIDECHECK_MODULE_DIR}/workloads SYMBOLIC)

stridecheck_test(perf_test LABEL unit SOURCES tests/measure_test.cpp LINK stridecheck::perf
  NEEDS cpu_backend mutants_backend reference_backend)
