stridecheck_library(gate
  SOURCES comparison.cpp evidence.cpp paired.cpp timer.cpp unpaired.cpp
  PUBLIC stridecheck::perf stridecheck::run
  PRIVATE Boost::headers)
# Nothing that is timed is here, and it would take longer to optimise than to run.
target_compile_options(stridecheck_gate PRIVATE -O0)
