stridecheck_emulated_sources(planted planted_faults.cu)
stridecheck_backend(planted_cuda FOR_TESTS SOURCES ${planted} LINK stridecheck::core stridecheck::emulator)
# It is the emulator that must catch these overruns.
target_compile_options(planted_cuda_backend PRIVATE -fno-sanitize=bounds,object-size)

stridecheck_test(cuda_test LABEL cuda
  SOURCES coverage_test.cpp emulator_test.cpp indexer_test.cpp machine_test.cpp planted_test.cpp
  LINK stridecheck::cuda_sim stridecheck::run
  NEEDS cuda-sim_backend planted_cuda_backend worker)

if(NOT STRIDECHECK_PEERS)
  return()
endif()
stridecheck_test(gemm_test LABEL cuda
  SOURCES gemm_test.cpp
  LINK stridecheck::cuda_sim stridecheck::judge PkgConfig::OpenBLAS
  NEEDS cuda-sim_backend cublas-sim_backend)

if(TARGET stridecheck_cuda)
  add_library(fake_cublas SHARED fake_cublas.cpp)
  target_link_libraries(fake_cublas PRIVATE stridecheck::plan CUDA::toolkit)
  set_target_properties(fake_cublas PROPERTIES OUTPUT_NAME cublas SOVERSION ${CUDAToolkit_VERSION_MAJOR}
    LIBRARY_OUTPUT_DIRECTORY fake_venv/lib/python3.12/site-packages/nvidia/cu${CUDAToolkit_VERSION_MAJOR}/lib)

  add_library(cublas_loader OBJECT ../gpu/cublas.cpp)
  target_link_libraries(cublas_loader PRIVATE stridecheck::plan CUDA::toolkit)
  target_include_directories(cublas_loader PRIVATE ${PROJECT_BINARY_DIR}/include/stridecheck_cuda)

  add_dependencies(gemm_test fake_cublas)
  target_link_libraries(gemm_test PRIVATE cublas_loader)
  target_link_options(gemm_test PRIVATE -rdynamic)
  target_compile_definitions(gemm_test PRIVATE FAKE_VENV="${CMAKE_CURRENT_BINARY_DIR}/fake_venv")
endif()
