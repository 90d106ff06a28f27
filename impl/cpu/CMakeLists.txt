stridecheck_library(cpu
  SOURCES any_span.cpp cat.cpp checked_call.cpp cpu.cpp elementwise.cpp engine.cpp fused_kernel.cpp options.cpp
          parallel.cpp reshape.cpp scratch.cpp small_call.cpp unplanned.cpp
          tiles/cat_tiles.cpp tiles/interleave.cpp tiles/permutation.cpp tiles/prefetcher.cpp tiles/shuffle.cpp
          tiles/stepped_span.cpp tiles/tile_move.cpp tiles/tile_runner.cpp
          attention/attention.cpp
          lines/gather.cpp lines/line_engine.cpp lines/line_ops.cpp lines/scatter_add.cpp lines/topk.cpp
          product/block_multiplier.cpp product/multiply.cpp product/product_method.cpp product/word_multiplier.cpp
          rows/cross_entropy.cpp rows/group_norm.cpp rows/normalise.cpp rows/reduce.cpp rows/row_engine.cpp rows/row_ops.cpp
          rows/row_worker.cpp rows/small_rows.cpp rows/summaries.cpp
          simd/arithmetic.cpp simd/attention.cpp simd/cast.cpp simd/lines.cpp simd/move.cpp simd/product.cpp simd/rows.cpp
          simd/interleave_avx512.cpp simd/permutation_avx512.cpp simd/words_avx512.cpp
  PUBLIC stridecheck::plan
  PRIVATE stridecheck::highway OpenMP::OpenMP_CXX)
set_target_properties(stridecheck_cpu PROPERTIES UNITY_BUILD OFF)
# Neither flag changes a result. Both let plain loops vectorise.
target_compile_options(stridecheck_cpu PRIVATE -fno-math-errno -fno-trapping-math)
# GCC for x86 keeps independent vectors' steps in source order unless it is asked to interleave them.
set_source_files_properties(simd/arithmetic.cpp simd/lines.cpp simd/rows.cpp PROPERTIES
  COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")

# GCC 12 warns of its own AVX-512 headers.
set_source_files_properties(simd/words_avx512.cpp PROPERTIES
  COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized;-Wno-uninitialized>")

stridecheck_backend(cpu SOURCES backend.cpp LINK stridecheck::cpu stridecheck::highway)

stridecheck_test(cpu_test LABEL unit
  SOURCES tests/fuse_test.cpp tests/memory_test.cpp tests/moves_test.cpp tests/product_test.cpp
  LINK stridecheck::cpu)
