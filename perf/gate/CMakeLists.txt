stridecheck_library(gate
  SOURCES comparison.cpp evidence.cpp paired.cpp timer.cpp unpaired.cpp
  PUBLIC stridecheck::perf stridecheck::run
  PRIVATE Boost::headers)
