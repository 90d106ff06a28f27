add_executable(stridecheck
  bench.cpp check.cpp check_json.cpp commands.cpp list.cpp main.cpp output_file.cpp replay.cpp report.cpp)
target_link_libraries(stridecheck PRIVATE stridecheck::run stridecheck::perf CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(stridecheck PRIVATE STRIDECHECK_VERSION="${PROJECT_VERSION}"
  STRIDECHECK_COMPILER="${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}")
stridecheck_expose_folder(stridecheck PRIVATE)
add_dependencies(tools stridecheck)
# Their libraries take far longer to optimise than to run.
set_source_files_properties(main.cpp check_json.cpp PROPERTIES COMPILE_OPTIONS -O0)

file(CREATE_LINK ${PROJECT_SOURCE_DIR}/scripts/plot ${STRIDECHECK_MODULE_DIR}/plot SYMBOLIC)
