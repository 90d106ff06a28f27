stridecheck_library(judge
  SOURCES case_memory.cpp compare.cpp feasibility.cpp judge.cpp placement.cpp
  PUBLIC stridecheck::generate
  PRIVATE Threads::Threads)
