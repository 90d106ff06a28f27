stridecheck_library(explain
  SOURCES causes.cpp remedies.cpp shrink.cpp
  PUBLIC stridecheck::run
  PRIVATE Threads::Threads)
