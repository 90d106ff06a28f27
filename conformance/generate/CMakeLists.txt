stridecheck_library(generate
  SOURCES accumulating_drafts.cpp accumulation_scenarios.cpp row_data.cpp data.cpp draft.cpp generator.cpp layout_scenarios.cpp layouts.cpp shapes.cpp sharing_scenarios.cpp
          size_scenarios.cpp value_scenarios.cpp
  PUBLIC stridecheck::reference)
