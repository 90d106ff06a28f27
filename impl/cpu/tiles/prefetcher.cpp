#include "stridecheck/impl/cpu/tiles/prefetcher.hpp"

#include "stridecheck/impl/cpu/tiles/offset_table.hpp"

namespace stridecheck::cpu {
namespace {

constexpr Index most_lines = 16384;

}  // namespace

LineList::LineList(const plan::Axes& tile, int operand, Index element_bytes, Index alignment, Part part,
                   Scratch& scratch) {
  plan::Axes outer = tile;
  plan::sort_by_pace(outer, operand);
  while (!outer.empty() && pace(outer.back(), operand) == max_size) outer.truncate(outer.size() - 1);
  Index lowest = 0;
  plan::Run run{element_bytes};
  for (; !outer.empty() && run.extend(outer[0].extent, outer[0].stride_bytes[operand]); outer.erase(0)) {
    lowest += std::min<Index>(outer[0].stride_bytes[operand] * (outer[0].extent - 1), 0);
  }
  alignment |= lowest;
  for (const plan::Axis& axis : outer) alignment |= axis.stride_bytes[operand];
  const bool is_aligned = alignment % cache_line_bytes == 0;
  if (part == Part::edges && is_aligned && run.bytes % cache_line_bytes == 0) return;

  const Index inside = part == Part::edges ? 1 : std::min(divide_up(run.bytes, cache_line_bytes), most_lines);
  const Index each = inside + (is_aligned && part == Part::all ? 0 : 1);
  Index* table =
      scratch.take<Index>(std::min(each * plan::volume(outer), most_lines) + 1 + Prefetcher::burst_lines);
  table[0] = lowest;
  Index count = extend_table(table, 1, inside, cache_line_bytes);
  if (each > inside) table[count++] = lowest + run.bytes - 1;
  for (const plan::Axis& axis : outer) {
    count = extend_table(table, count, std::clamp<Index>(most_lines / count, 1, axis.extent),
                         axis.stride_bytes[operand]);
  }
  for (; count % Prefetcher::burst_lines != 0; ++count) table[count] = table[count - 1];
  offsets_ = {table, static_cast<std::size_t>(count)};
}

void Prefetcher::clear() {
  count_ = current_ = 0;
  lines_ = credit_ = 0;
  step_ = max_size;
}

void Prefetcher::add(const std::byte* base, const LineList& lines) {
  const std::span<const Index> offsets = lines.offsets();
  if (offsets.empty()) return;
  sources_[count_++] = {base, offsets.data(), offsets.data() + offsets.size()};
  lines_ += std::ssize(offsets);
}

void Prefetcher::spread_over(Index work_bytes, Drain* drain) {
  if (lines_ == 0) return;
  step_ = std::max<Index>(work_bytes * burst_lines / lines_, 1);
  drain_ = drain;
  if (drain != nullptr) drained_bytes_ = divide_up(drain->bytes_left() * burst_lines, lines_);
}

void Prefetcher::catch_up() {
  for (; credit_ >= step_ && current_ < count_; credit_ -= step_) {
    Source& source = sources_[current_];
#pragma GCC unroll 8
    for (Index i = 0; i < burst_lines; ++i) __builtin_prefetch(source.base + source.next[i], 0, 2);
    source.next += burst_lines;
    if (source.next == source.end) ++current_;
    if (drain_ != nullptr) drain_->write(drained_bytes_);
  }
  if (current_ == count_) credit_ = -max_size;
}

}  // namespace stridecheck::cpu
