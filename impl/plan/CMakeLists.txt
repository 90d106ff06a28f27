stridecheck_library(plan SOURCES aliasing.cpp boxes.cpp loop_nest.cpp product.cpp row_tiling.cpp tiling.cpp PUBLIC stridecheck::core)

stridecheck_test(plan_test LABEL unit SOURCES tests/plan_test.cpp LINK stridecheck::plan)
