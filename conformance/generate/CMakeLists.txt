stridecheck_library(generate
  SOURCES accumulating_drafts.cpp accumulation_scenarios.cpp combination_scenarios.cpp condition.cpp
          custom_draft.cpp data.cpp dimensions.cpp domain.cpp draft.cpp generator.cpp layout_class.cpp
          layout_scenarios.cpp layouts.cpp row_data.cpp shapes.cpp sharing_scenarios.cpp size_scenarios.cpp
          tile_scenarios.cpp value_scenarios.cpp
  PUBLIC stridecheck::reference)
