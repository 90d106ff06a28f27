stridecheck_library(mutants SOURCES layout_mutants.cpp mutants.cpp value_mutants.cpp PUBLIC stridecheck::generate)

stridecheck_backend(mutants FOR_TESTS SOURCES backend.cpp LINK stridecheck::mutants)
