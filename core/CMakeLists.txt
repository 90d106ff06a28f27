stridecheck_library(core
  SOURCES abi_call.cpp backend.cpp backend_name.cpp call.cpp case.cpp case_file.cpp case_parser.cpp case_printer.cpp claims.cpp
          cores.cpp definition.cpp definition_check.cpp dims.cpp dtype.cpp geometry.cpp host_backend.cpp op_registry.cpp overlap.cpp
          plugin_device.cpp row_axes.cpp scanner.cpp shape_rules.cpp transformer_shapes.cpp validate.cpp work.cpp
          gpu/cuda_device.cpp gpu/driver.cpp gpu/mapping.cpp
          pattern/expression.cpp pattern/relation.cpp pattern/shape_pattern.cpp pattern/solver.cpp
  PUBLIC fmt::fmt dlpack::dlpack
  PRIVATE ${CMAKE_DL_LIBS})

# The headers that a plugin includes. It links nothing of ours.
add_library(stridecheck_plugin INTERFACE)
add_library(stridecheck::plugin ALIAS stridecheck_plugin)
set_target_properties(stridecheck_plugin PROPERTIES EXPORT_NAME plugin)
target_include_directories(stridecheck_plugin INTERFACE $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include/stridecheck_core>)
# Where an installed copy has them.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/include/stridecheck)
file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_BINARY_DIR}/include/stridecheck/core SYMBOLIC)
target_link_libraries(stridecheck_plugin INTERFACE $<BUILD_INTERFACE:dlpack::dlpack>)

stridecheck_test(core_test LABEL unit
  SOURCES tests/abi_call_test.cpp tests/case_line_test.cpp tests/claims_test.cpp tests/cores_test.cpp tests/definition_test.cpp
          tests/overlap_test.cpp tests/validate_test.cpp
  LINK stridecheck::core)

if(STRIDECHECK_TESTS AND CMAKE_CUDA_COMPILER)
  stridecheck_test(driver_api_test LABEL cuda SOURCES tests/driver_api_test.cpp LINK stridecheck::core CUDA::toolkit)
  target_compile_definitions(driver_api_test PRIVATE CUDA_DRIVER_STUB="$<TARGET_FILE:CUDA::cuda_driver>")
endif()
