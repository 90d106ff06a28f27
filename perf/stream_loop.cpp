#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "stridecheck/perf/stream_loop.cpp"
#include <hwy/foreach_target.h>

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include "stridecheck/perf/stream_loop.hpp"

HWY_BEFORE_NAMESPACE();
namespace stridecheck::perf::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

enum class Output : std::uint8_t { none, cached, streamed };

template <int Sources, Output Kind, bool Prefetch>
void loop(const Stream& stream, Index first, Index last, Index ways, Index ahead) {
  const hn::ScalableTag<std::uint64_t> d;
  std::array<const std::byte*, Sources> sources{};
  std::copy_n(stream.sources.begin(), Sources, sources.begin());
  std::byte* const out = stream.out;
  auto seen = hn::Set(d, 0x3C003C003C003C00);
  const auto move_line = [&](Index line) HWY_ATTR {
#pragma GCC unroll 4
    for (const std::byte* source : sources) {
      if constexpr (Prefetch) __builtin_prefetch(source + line + ahead);
    }
#pragma GCC unroll 8
    for (Index at = 0; at < cache_line_bytes; at += hn::MaxLanes(d) * 8) {
      auto v = seen;
#pragma GCC unroll 4
      for (const std::byte* source : sources) {
        v = hn::Xor(v, hn::LoadU(d, reinterpret_cast<const std::uint64_t*>(source + line + at)));
      }
      if constexpr (Kind == Output::none) seen = v;
      if constexpr (Kind == Output::cached) {
        hn::Store(v, d, reinterpret_cast<std::uint64_t*>(out + line + at));
      }
      if constexpr (Kind == Output::streamed) {
        hn::Stream(v, d, reinterpret_cast<std::uint64_t*>(out + line + at));
      }
    }
  };
  const Index part = (last - first) / ways;
  if (ways == 1) {
#pragma GCC unroll 2
    for (Index line = first; line < last; line += cache_line_bytes) move_line(line);
  } else {
    for (Index start = first; start < first + part; start += cache_line_bytes) {
      for (Index line = start; line < last; line += part) move_line(line);
    }
  }
  if constexpr (Kind == Output::streamed) hwy::FlushStream();
  // The reads must seem to matter.
  [[maybe_unused]] const volatile std::uint64_t kept =
      Kind == Output::none ? hn::GetLane(hn::SumOfLanes(d, seen)) : 0;
}

template <int Sources, Output Kind>
void with_output(const Stream& stream, const StreamStyle& style) {
  const auto run = style.prefetch_bytes > 0 ? loop<Sources, Kind, true> : loop<Sources, Kind, false>;
  // An odd number of lines in each way keeps them out of each other's cache sets.
  const Index lines = stream.bytes / cache_line_bytes / style.ways;
  const Index divided =
      style.ways == 1 || lines == 0 ? stream.bytes : ((lines - 1) | 1) * cache_line_bytes * style.ways;
  run(stream, 0, divided, lines == 0 ? 1 : style.ways, style.prefetch_bytes);
  if (divided < stream.bytes) run(stream, divided, stream.bytes, 1, 0);
}

template <int Sources>
void with_sources(const Stream& stream, const StreamStyle& style) {
  if (stream.out == nullptr) {
    with_output<Sources, Output::none>(stream, style);
  } else if (style.bypass_cache) {
    with_output<Sources, Output::streamed>(stream, style);
  } else {
    with_output<Sources, Output::cached>(stream, style);
  }
}

void run_any_stream(const Stream& stream, const StreamStyle& style) {
  constexpr std::array table{with_sources<0>, with_sources<1>, with_sources<2>, with_sources<3>};
  table.at(static_cast<std::size_t>(stream.sources.size()))(stream, style);
}

}  // namespace
}  // namespace stridecheck::perf::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace stridecheck::perf {

HWY_EXPORT(run_any_stream);

void run_stream(const Stream& stream, const StreamStyle& style) {
  HWY_DYNAMIC_DISPATCH(run_any_stream)(stream, style);
}

}  // namespace stridecheck::perf
#endif
