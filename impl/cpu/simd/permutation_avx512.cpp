// In intrinsics, since Highway's AVX-512 target lacks the byte permute.
#include "stridecheck/impl/cpu/tiles/permutation.hpp"

#ifdef __x86_64__
#include <immintrin.h>

#define STRIDECHECK_PERMUTES gnu::target("avx512f,avx512bw,avx512vbmi")

namespace stridecheck::cpu {
namespace {

// NOLINTBEGIN(modernize-avoid-c-arrays, portability-simd-intrinsics): std::array drops a vector's attributes.
/// Blocks are taken a batch at a time, so that a window's picks and masks are loaded once for all of them.
template <int Batch>
[[STRIDECHECK_PERMUTES, gnu::always_inline]] inline void move_batch(
    std::span<const Permutation::Chunk> chunks, const Permutation::Window* window, std::byte* to,
    Index to_step, const std::byte* from, Index from_step) {
  for (const auto [offset, written, windows] : chunks) {
    __m512i results[Batch] = {};
    for (const auto* const end = window + windows; window != end; ++window) {
      const __m512i picks = _mm512_loadu_si512(window->picks.data());
#pragma GCC unroll 8
      for (int i = 0; i < Batch; ++i) {
        const __m512i read = _mm512_maskz_loadu_epi8(window->read, from + window->offset + i * from_step);
        results[i] = _mm512_mask_permutexvar_epi8(results[i], window->picked, picks, read);
      }
    }
#pragma GCC unroll 8
    for (int i = 0; i < Batch; ++i) _mm512_mask_storeu_epi8(to + offset + i * to_step, written, results[i]);
  }
}
// NOLINTEND(modernize-avoid-c-arrays, portability-simd-intrinsics)

}  // namespace

bool Permutation::is_available(InstructionSet set) {
  return set == InstructionSet::avx512 && __builtin_cpu_supports("avx512vbmi");
}

[[STRIDECHECK_PERMUTES]] void Permutation::move_blocks(std::byte* to, const std::byte* from,
                                                       const plan::Axis& blocks, Prefetcher& ahead) const {
  const std::span<const Chunk> chunks = chunks_;
  const Index to_step = blocks.stride_bytes[0];
  const Index from_step = blocks.stride_bytes[1];
  Index left = blocks.extent;
  for (; left >= 8; left -= 8, to += 8 * to_step, from += 8 * from_step) {
    move_batch<8>(chunks, windows_.data(), to, to_step, from, from_step);
    ahead.did(8 * block_bytes_);
  }
  ahead.did(left * block_bytes_);
  for (; left >= 2; left -= 2, to += 2 * to_step, from += 2 * from_step) {
    move_batch<2>(chunks, windows_.data(), to, to_step, from, from_step);
  }
  if (left > 0) move_batch<1>(chunks, windows_.data(), to, to_step, from, from_step);
}

}  // namespace stridecheck::cpu

#else

namespace stridecheck::cpu {

bool Permutation::is_available(InstructionSet /*set*/) { return false; }

void Permutation::move_blocks(std::byte* /*to*/, const std::byte* /*from*/, const plan::Axis& /*blocks*/,
                              Prefetcher& /*ahead*/) const {
  std::abort();
}

}  // namespace stridecheck::cpu

#endif
