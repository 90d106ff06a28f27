// In intrinsics, since Highway's AVX-512 target lacks the byte permute.
#include "stridecheck/impl/cpu/tiles/interleave.hpp"

#ifdef __x86_64__
#include <immintrin.h>

namespace stridecheck::cpu {
namespace {

// NOLINTBEGIN(modernize-avoid-c-arrays, portability-simd-intrinsics): std::array drops a vector's attributes.
/// The last block overlaps the one before.
template <int Pairs>
[[gnu::target("avx512f,avx512bw,avx512vbmi")]] void interleave(const Interleave& plan, std::byte* to,
                                                               const std::byte* from, Prefetcher& ahead) {
  const Index planes = plan.planes;
  const Index length = plan.length;
  const Index lanes = plan.lanes;
  const bool prefetches = ahead.leaves_it_to_moves();
  constexpr Index lead_bytes = 4096;
  Pacer pacer(ahead);
  for (Index next = 0; next < length; next += lanes) {
    const Index first = std::min(next, length - lanes);
    const std::byte* const sources = from + first * plan.source.step;
    std::byte* const targets = to + first * plan.target.step;
    __m512i read[2 * Pairs];
#pragma GCC unroll 16
    for (int k = 0; k < 2 * Pairs; ++k) read[k] = _mm512_loadu_si512(sources + plan.source.offsets[k]);
    for (Index k = 0; k < planes && prefetches; ++k)
      __builtin_prefetch(sources + plan.source.offsets[k] + lead_bytes, 0, 2);
    for (Index k = 0; k < planes; ++k) {
      const Interleave::Recipe& recipe = plan.recipes[k];
      const __m512i picks = _mm512_loadu_si512(recipe.picks.data());
      __m512i result = _mm512_permutex2var_epi8(read[0], picks, read[1]);
#pragma GCC unroll 8
      for (int pair = 1; pair < Pairs; ++pair) {
        result = _mm512_mask_mov_epi8(result, recipe.masks[pair],
                                      _mm512_permutex2var_epi8(read[2 * pair], picks, read[2 * pair + 1]));
      }
      _mm512_storeu_si512(targets + plan.target.offsets[k], result);
    }
    pacer.did(planes * Interleave::vector_bytes);
  }
}
// NOLINTEND(modernize-avoid-c-arrays, portability-simd-intrinsics)

}  // namespace

void Interleave::run(std::byte* to, const std::byte* from, Prefetcher& ahead) const {
  constexpr std::array by_pairs{interleave<1>, interleave<2>, interleave<3>, interleave<4>,
                                interleave<5>, interleave<6>, interleave<7>, interleave<8>};
  by_pairs[(planes - 1) / 2](*this, to, from, ahead);
}

}  // namespace stridecheck::cpu

#else

namespace stridecheck::cpu {

void Interleave::run(std::byte* /*to*/, const std::byte* /*from*/, Prefetcher& /*ahead*/) const {
  std::abort();
}

}  // namespace stridecheck::cpu

#endif
