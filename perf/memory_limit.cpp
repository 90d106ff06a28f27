#include "stridecheck/perf/memory_limit.hpp"

#include <omp.h>

#include <numeric>
#include <ranges>

#include "stridecheck/core/work.hpp"

namespace stridecheck::perf {
namespace {

struct Extent {
  std::byte* start;
  Index bytes;
};

/// As many bytes as a call touches of an operand, from its lowest cache line on, in the parts that are
/// backed.
std::vector<Extent> extents_of(const Call& call, std::size_t operand, const conformance::CaseMemory& memory) {
  const View& view = call.operand(operand);
  if (view.count() == 0) return {{memory.working(), 0}};
  const Reach reach = reach_of(view.shape, view.strides);
  const Index lowest = view.bytes() - memory.working() + reach.first * view.element_bytes();
  const Index highest = lowest + reach.size() * view.element_bytes();
  Index left =
      round_up(static_cast<Index>(static_cast<double>(touched_bytes(view)) * touched_share(call, operand)),
               cache_line_bytes);
  std::vector<Extent> extents;
  for (const conformance::ByteRange& window : memory.placement().windows()) {
    if (window.last <= lowest || window.first >= highest || (left == 0 && !extents.empty())) continue;
    const Index first = round_down(std::max(lowest, window.first), cache_line_bytes);
    extents.push_back({memory.working() + first, std::min(left, window.last - first)});
    left -= extents.back().bytes;
  }
  return extents;
}

Stream part_of(const Stream& stream, Index first, Index last) {
  Stream part = stream;
  part.bytes = last - first;
  if (part.out != nullptr) part.out += first;
  for (const std::byte*& source : part.sources) source += first;
  return part;
}

void run_share(const std::vector<Stream>& streams, const StreamStyle& style, Index share, Index shares) {
  for (const Stream& stream : streams) {
    const auto edge = [&](Index i) {
      return stream.bytes / cache_line_bytes * i / shares * cache_line_bytes;
    };
    run_stream(part_of(stream, edge(share), edge(share + 1)), style);
  }
}

}  // namespace

Index touched_bytes(const View& view) {
  if (view.count() == 0) return 0;
  const Index size = view.element_bytes();
  const Dims order = memory_order(view.strides);
  // A run is a stretch in which no gap is as long as a line.
  Index run = size;
  Index runs = 1;
  Index alignment = cache_line_bytes;
  for (const Index axis : std::views::reverse(order)) {
    const Index step = std::abs(view.strides[static_cast<int>(axis)]) * size;
    const Index extent = view.shape[static_cast<int>(axis)];
    if (step < run + cache_line_bytes) {
      run += step * (extent - 1);
    } else if (extent > 1) {
      runs *= extent;
      alignment = std::gcd(alignment, step);
    }
  }
  const Index each = round_up(run, alignment) + cache_line_bytes - alignment;
  const Index spanned = reach_of(view.shape, view.strides).size() * size;
  return round_up(runs > spanned / each ? spanned : runs * each, cache_line_bytes);
}

std::vector<Stream> streams_for(const conformance::CaseMemory& memory) {
  const BoundCall call = memory.call_on(memory.working());
  const Extent out = extents_of(*call, call->inputs.size(), memory).front();
  Stream whole{out.start, {}, out.bytes};
  // A line that is only partly written has to be read.
  const bool has_gaps = out.bytes > 3 * stored_bytes(call->out) / 2 + 2 * cache_line_bytes;
  if (has_gaps || reads_out(*call->op, call->attributes)) whole.sources.push_back(out.start);

  // An input of the output's size, or a few times that, is read in step with it. Smaller ones follow each
  // other along it, as those of a cat do. What finds no room is only read.
  std::vector<Extent> others;
  std::vector<Stream> streams;
  for (std::size_t i = call->inputs.size() + 1; i < call->operand_count(); ++i) {
    for (const Extent& extent : extents_of(*call, i, memory))
      streams.push_back({extent.start, {}, extent.bytes});
  }
  std::vector<Extent> inputs;
  for (std::size_t i = 0; i < call->inputs.size(); ++i)
    std::ranges::copy(extents_of(*call, i, memory), std::back_inserter(inputs));
  for (Extent extent : inputs) {
    // A further output that is written over an input is one update in place.
    const auto over = std::ranges::find(streams, extent.start, &Stream::out);
    if (over != streams.end()) {
      over->sources.push_back(extent.start);
      continue;
    }
    if (std::ranges::find(whole.sources, extent.start) != whole.sources.end()) continue;
    const bool in_step = extent.bytes <= 8 * out.bytes;
    while (in_step && extent.bytes >= out.bytes && whole.sources.size() < 3) {
      whole.sources.push_back(extent.start);
      extent = {extent.start + out.bytes, extent.bytes - out.bytes};
    }
    if (extent.bytes > 0) others.push_back(extent);
  }
  Index done = 0;
  for (const Extent& extent : others) {
    const bool rides = extent.bytes <= out.bytes && whole.sources.size() < 3;
    const Index beside = rides ? std::min(extent.bytes, out.bytes - done) : 0;
    if (beside > 0) {
      streams.push_back(part_of(whole, done, done + beside));
      streams.back().sources.push_back(extent.start);
      done += beside;
    }
    if (beside < extent.bytes) streams.push_back({nullptr, {extent.start + beside}, extent.bytes - beside});
  }
  if (done < out.bytes) streams.push_back(part_of(whole, done, out.bytes));
  return streams;
}

std::vector<std::function<void()>> limit_candidates(const std::vector<Stream>& streams, int threads,
                                                    bool bypass_cache) {
  Index bytes = 0;
  for (const Stream& stream : streams) bytes += stream.bytes;
  std::vector<std::function<void()>> candidates;
  for (const auto& [prefetch_bytes, ways] : {std::pair<Index, Index>{0, 1}, {1024, 1}, {0, 2}, {512, 4}}) {
    const StreamStyle style{bypass_cache, prefetch_bytes, ways};
    if (threads == 1 || bytes < Index{1} << 20) {
      candidates.emplace_back([&streams, style] { run_share(streams, style, 0, 1); });
    }
    if (threads == 1 || bytes < Index{1} << 13) continue;
    candidates.emplace_back([&streams, style, threads] {
#pragma omp parallel num_threads(threads)
      run_share(streams, style, omp_get_thread_num(), omp_get_num_threads());
    });
  }
  return candidates;
}

}  // namespace stridecheck::perf
