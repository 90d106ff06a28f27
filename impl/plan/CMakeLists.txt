stridecheck_library(plan
  SOURCES access.cpp aliasing.cpp block_tiling.cpp boxes.cpp column_major.cpp gemm_call.cpp lines.cpp loop_nest.cpp
          packs.cpp product.cpp row_nest.cpp row_teams.cpp row_tiling.cpp tile_shape.cpp tiling.cpp
  PUBLIC stridecheck::core)
set_target_properties(stridecheck_plan PROPERTIES UNITY_BUILD OFF)

stridecheck_test(plan_test LABEL unit SOURCES tests/plan_test.cpp LINK stridecheck::plan)
