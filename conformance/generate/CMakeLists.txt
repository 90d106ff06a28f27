stridecheck_library(generate
  SOURCES accumulation_scenarios.cpp condition.cpp cost.cpp dimensions.cpp domain.cpp draft.cpp form_scenarios.cpp
          generator.cpp layout_class.cpp layout_scenarios.cpp layouts.cpp shapes.cpp sharing_scenarios.cpp
          size_scenarios.cpp tile_scenarios.cpp value_scenarios.cpp
          factors/coverage.cpp factors/covering.cpp factors/factors.cpp factors/layout_factors.cpp factors/recipe.cpp
          factors/size_factors.cpp factors/value_factors.cpp
          families/attention.cpp families/attention_scenarios.cpp families/elementwise.cpp families/indexing.cpp
          families/last_axis.cpp families/layout.cpp families/pattern.cpp families/product.cpp families/rope.cpp
          families/rows.cpp families/scaled_product.cpp families/topk.cpp
  PUBLIC stridecheck::data)
