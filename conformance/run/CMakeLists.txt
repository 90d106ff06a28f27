stridecheck_library(run
  SOURCES backend_spec.cpp case_source.cpp check.cpp fork_server.cpp gaps.cpp process.cpp profile.cpp
          results.cpp serve.cpp worker.cpp
  PUBLIC stridecheck::judge
  PRIVATE Threads::Threads)

add_executable(worker heap_watch.cpp worker_main.cpp)
if(STRIDECHECK_SANITIZE)
  target_compile_definitions(worker PRIVATE STRIDECHECK_SANITIZED)
endif()
target_link_libraries(worker PRIVATE stridecheck::run)
set_target_properties(worker PROPERTIES OUTPUT_NAME stridecheck-worker RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/libexec)
add_dependencies(tools worker)

file(CREATE_LINK ${PROJECT_SOURCE_DIR}/conformance/regressions ${STRIDECHECK_MODULE_DIR}/regressions SYMBOLIC)
