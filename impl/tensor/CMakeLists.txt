# Shared, so that it finds the GPU modules from its own place and keeps Highway and OpenMP to itself.
add_library(stridecheck_tensor SHARED
  devices.cpp dispatch.cpp dlpack.cpp elementwise.cpp make.cpp print.cpp structured.cpp tensor.cpp
  transformer.cpp views.cpp)
add_library(stridecheck::tensor ALIAS stridecheck_tensor)
set_target_properties(stridecheck_tensor PROPERTIES EXPORT_NAME tensor LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_libraries(stridecheck_tensor PUBLIC fmt::fmt stridecheck::plugin PRIVATE stridecheck::cpu)
target_compile_features(stridecheck_tensor PUBLIC cxx_std_20)
stridecheck_expose_folder(stridecheck_tensor PUBLIC)
if(NOT SKBUILD)
  add_dependencies(tools stridecheck_tensor)
endif()

stridecheck_test(tensor_test LABEL tensor
  SOURCES tests/lifetime_test.cpp tests/ops_test.cpp tests/programs_test.cpp tests/tensor_test.cpp tests/transformer_test.cpp
  LINK stridecheck::tensor stridecheck::generate stridecheck::cuda_sim
  NEEDS cuda-sim_backend cuda_backend reference_backend
  PROPERTIES ENVIRONMENT OMP_WAIT_POLICY=passive)

find_package(Eigen3 QUIET NO_MODULE)
if(TARGET tensor_test AND Eigen3_FOUND)
  target_sources(tensor_test PRIVATE tests/eigen_test.cpp)
  # The emulator's macros, which another file brings, would rename Eigen's functions.
  set_source_files_properties(tests/eigen_test.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(tensor_test PRIVATE Eigen3::Eigen)
endif()
