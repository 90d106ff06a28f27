# The command lives in a library, so that Python can run it beside its own functions.
add_library(stridecheck_api SHARED
  api.cpp bench.cpp check.cpp check_json.cpp check_junit.cpp check_text.cpp command_line.cpp commands.cpp
  compare.cpp compare_json.cpp compare_text.cpp contestants.cpp direct_call.cpp environment.cpp known_file.cpp
  list.cpp output_file.cpp replay.cpp report.cpp stored_runs.cpp timed_cases.cpp)
target_link_libraries(stridecheck_api PRIVATE stridecheck::explain stridecheck::gate CLI11::CLI11 nlohmann_json::nlohmann_json
  OpenMP::OpenMP_CXX)
target_compile_definitions(stridecheck_api PRIVATE STRIDECHECK_VERSION="${PROJECT_VERSION}"
  STRIDECHECK_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}"
  STRIDECHECK_LIBRARIES="Highway ${hwy_VERSION}, Google Benchmark ${benchmark_VERSION}, fmt ${fmt_VERSION}")
target_link_options(stridecheck_api PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/api.map)
set_target_properties(stridecheck_api PROPERTIES OUTPUT_NAME stridecheck LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
stridecheck_expose_folder(stridecheck_api PUBLIC)
# Nothing here is hot, and its libraries take far longer to optimise than to run.
target_compile_options(stridecheck_api PRIVATE -O0)

add_executable(stridecheck main.cpp)
add_executable(stridecheck::stridecheck ALIAS stridecheck)
target_link_libraries(stridecheck PRIVATE stridecheck_api stridecheck::plugin)
add_dependencies(tools stridecheck)

file(CREATE_LINK ${PROJECT_SOURCE_DIR}/scripts/plot ${STRIDECHECK_MODULE_DIR}/plot SYMBOLIC)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/scripts/run-python ${STRIDECHECK_MODULE_DIR}/run-python SYMBOLIC)
