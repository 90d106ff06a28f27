stridecheck_library(generate
  SOURCES data.cpp draft.cpp generator.cpp layout_scenarios.cpp layouts.cpp shapes.cpp sharing_scenarios.cpp
          size_scenarios.cpp value_scenarios.cpp
  PUBLIC stridecheck::reference)
