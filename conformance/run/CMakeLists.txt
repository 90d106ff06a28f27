stridecheck_library(run
  SOURCES case_source.cpp check.cpp results.cpp worker.cpp
  PUBLIC stridecheck::judge
  PRIVATE Threads::Threads)

add_executable(worker worker_main.cpp)
target_link_libraries(worker PRIVATE stridecheck::run)
set_target_properties(worker PROPERTIES OUTPUT_NAME stridecheck-worker RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
add_dependencies(tools worker)

file(CREATE_LINK ${PROJECT_SOURCE_DIR}/conformance/regressions ${STRIDECHECK_MODULE_DIR}/regressions SYMBOLIC)
