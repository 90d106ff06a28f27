stridecheck_library(perf
  SOURCES arithmetic_limit.cpp benchmark_json.cpp contender.cpp measure.cpp memory_limit.cpp random_layouts.cpp
          sampler.cpp stream_loop.cpp workloads.cpp
  PUBLIC stridecheck::judge benchmark::benchmark
  PRIVATE stridecheck::highway OpenMP::OpenMP_CXX)
# Each includes itself once for every instruction set.
set_source_files_properties(arithmetic_limit.cpp stream_loop.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/workloads ${STRIDECHECK_MODULE_DIR}/workloads SYMBOLIC)

add_subdirectory(gate)

stridecheck_test(perf_test LABEL unit SOURCES tests/evidence_test.cpp tests/measure_test.cpp LINK stridecheck::gate
  NEEDS cpu_backend mutants_backend reference_backend)

stridecheck_test(random_layouts_test LABEL conformance SOURCES tests/random_layouts_test.cpp LINK stridecheck::perf
  NEEDS cpu_backend
  PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)

stridecheck_backend(slowed FOR_TESTS SOURCES tests/slowed_backend.cpp LINK stridecheck::cpu)

add_executable(in_process_check EXCLUDE_FROM_ALL tests/in_process_check.cpp)
target_link_libraries(in_process_check PRIVATE stridecheck::perf)
add_dependencies(in_process_check cpu_backend)

add_executable(one_call EXCLUDE_FROM_ALL tests/one_call.cpp)
target_link_libraries(one_call PRIVATE stridecheck::judge stridecheck::cpu)
