stridecheck_backend(eigen
  SOURCES eigen/backend.cpp eigen/copy.cpp eigen/float_arithmetic.cpp eigen/half_arithmetic.cpp eigen/runs.cpp
  LINK stridecheck::plan Eigen3::Eigen OpenMP::OpenMP_CXX Threads::Threads)
# As someone who cares for speed would build Eigen. The module runs on this machine's CPU only.
target_compile_options(eigen_backend PRIVATE -O3 -march=native -ffp-contract=fast -fno-math-errno)
target_compile_definitions(eigen_backend PRIVATE EIGEN_USE_THREADS NDEBUG)
# GCC 12 warns of its own AVX-512 headers.
target_compile_options(eigen_backend PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized -Wno-uninitialized>)
