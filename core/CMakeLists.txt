stridecheck_library(core
  SOURCES abi_call.cpp backend.cpp call.cpp case.cpp case_file.cpp case_parser.cpp case_printer.cpp
          device.cpp dims.cpp host_backend.cpp overlap.cpp row_axes.cpp scanner.cpp shape_rules.cpp
          validate.cpp work.cpp
  PUBLIC fmt::fmt dlpack::dlpack
  PRIVATE ${CMAKE_DL_LIBS})

stridecheck_test(core_test LABEL unit
  SOURCES tests/abi_call_test.cpp tests/case_line_test.cpp tests/overlap_test.cpp tests/validate_test.cpp
  LINK stridecheck::core)
