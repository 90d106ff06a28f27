stridecheck_library(generate
  SOURCES accumulating_drafts.cpp accumulation_scenarios.cpp row_data.cpp condition.cpp custom_draft.cpp data.cpp dimensions.cpp domain.cpp draft.cpp generator.cpp layout_scenarios.cpp layouts.cpp shapes.cpp sharing_scenarios.cpp
          size_scenarios.cpp value_scenarios.cpp
  PUBLIC stridecheck::reference)
