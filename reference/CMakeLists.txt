stridecheck_library(reference
  SOURCES add_rms_norm.cpp attention.cpp cast.cpp checksums.cpp cross_entropy.cpp elementwise.cpp expected.cpp
          float_formula.cpp gather_scatter.cpp integer_formula.cpp layout.cpp moments.cpp operand_views.cpp oracle.cpp
          product.cpp quantize.cpp reference.cpp rope.cpp rows.cpp softmax.cpp sums.cpp topk.cpp unary.cpp
  PUBLIC stridecheck::core)

stridecheck_backend(reference SOURCES backend.cpp LINK stridecheck::reference)

stridecheck_test(reference_test LABEL unit
  SOURCES tests/bounds_test.cpp tests/number_test.cpp tests/transformer_test.cpp tests/values_test.cpp
  LINK stridecheck::reference)
