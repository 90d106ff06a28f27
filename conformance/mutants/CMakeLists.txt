stridecheck_library(mutants
  SOURCES accumulation_mutants.cpp flash_attention.cpp index_mutants.cpp layout_mutants.cpp mutants.cpp plain_kernels.cpp
          sharing_mutants.cpp stride_mutants.cpp transformer_mutants.cpp value_mutants.cpp
  PUBLIC stridecheck::generate)

stridecheck_backend(mutants FOR_TESTS SOURCES backend.cpp LINK stridecheck::mutants)
stridecheck_backend(honest FOR_TESTS SOURCES honest_backend.cpp LINK stridecheck::mutants)
