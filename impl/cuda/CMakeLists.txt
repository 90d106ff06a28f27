add_subdirectory(sim)

set(launchers context.cpp cuda.cpp cuda_backend.cpp elementwise.cpp multiply.cpp platform.cpp)
set(kernels kernels/arithmetic.cu kernels/attention.cu kernels/cat.cu kernels/indexing.cu kernels/line_ops.cu
            kernels/move.cu kernels/product.cu kernels/rows.cu)
set(cublas_peer ${PROJECT_SOURCE_DIR}/impl/peers/cublas/backend.cpp)

stridecheck_emulated_sources(emulated_kernels ${kernels})
stridecheck_library(cuda_sim
  SOURCES ${launchers} ${emulated_kernels} emulated/plain_gemm.cpp
  PUBLIC stridecheck::plan stridecheck::emulator)
stridecheck_backend(cuda-sim SOURCES backend.cpp LINK stridecheck::cuda_sim)
stridecheck_backend(cublas-sim FOR_TESTS SOURCES ${cublas_peer} LINK stridecheck::cuda_sim)

if(CMAKE_CUDA_COMPILER)
  # nvcc spends five seconds on each file's headers, and CMake's own unity build leaves CUDA out.
  if(CMAKE_UNITY_BUILD)
    list(TRANSFORM kernels REPLACE "(.+)" "#include \"stridecheck/impl/cuda/\\1\"\n")
    string(JOIN "" includes ${kernels})
    set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels.cu)
    file(CONFIGURE OUTPUT ${kernels} CONTENT "${includes}")
  endif()
  stridecheck_library(cuda
    SOURCES ${launchers} ${kernels} gpu/cublas.cpp
    PUBLIC stridecheck::plan stridecheck::cudart)
  # With no fused roundings of nvcc's own, a GPU does the arithmetic that the emulator checked.
  set(nvcc_flags -fmad=false --threads=0 -Xptxas=--warn-on-spills,--warn-on-local-memory-usage -DFMT_USE_CONSTEXPR=1)
  # A spill fails our own builds, and never a user's.
  if(STRIDECHECK_WERROR OR "$ENV{STRIDECHECK_NO_SPILLS}")
    list(APPEND nvcc_flags -Werror=all-warnings)
  endif()
  target_compile_options(stridecheck_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:${nvcc_flags}>")
  stridecheck_backend(cuda SOURCES backend.cpp LINK stridecheck::cuda)
  stridecheck_backend(cublas SOURCES ${cublas_peer} LINK stridecheck::cuda)
else()
  stridecheck_backend(cuda SOURCES gpu/absent.cpp LINK stridecheck::core)
  stridecheck_backend(cublas SOURCES gpu/absent.cpp LINK stridecheck::core)
endif()

if(STRIDECHECK_TESTS)
  add_subdirectory(tests)
endif()
