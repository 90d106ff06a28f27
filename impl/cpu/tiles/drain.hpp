// Streams a finished tile from its buffer to the output, a little at a time, while the next tile is worked
// on. Memory is then read and written all the time, and not in turns.
#pragma once

#include "stridecheck/impl/cpu/tiles/grid.hpp"

namespace stridecheck::cpu {

class Drain {
 public:
  using Stream = void (*)(std::byte* to, const std::byte* from, Index bytes);

  explicit Drain(Stream stream) : stream_(stream) {}

  /// For `rows` runs of `row_bytes`, which lie `pitch` apart in `from`. The tile before must be finished.
  void start(const Grid& to, const std::byte* from, Index pitch, Index rows, Index row_bytes) {
    to_ = to;
    from_ = from;
    pitch_ = pitch;
    rows_ = rows;
    row_bytes_ = row_bytes;
    row_ = done_ = credit_ = 0;
  }

  Index bytes_left() const { return (rows_ - row_) * row_bytes_ - done_; }

  /// Writes about this much. No cache line is cut in two.
  void write(Index bytes) {
    for (credit_ += bytes; credit_ > 0 && row_ < rows_;) {
      std::byte* const target = to_.row(row_) + done_;
      const Index skew = reinterpret_cast<std::intptr_t>(target) & (cache_line_bytes - 1);
      const Index wanted = round_up(credit_ + skew, cache_line_bytes) - skew;
      const Index left = row_bytes_ - done_;
      const Index count = left < wanted + 2 * cache_line_bytes ? left : wanted;
      stream_(target, from_ + row_ * pitch_ + done_, count);
      credit_ -= count;
      done_ = count < left ? done_ + count : 0;
      if (count == left) ++row_;
    }
  }

  void finish() {
    credit_ = 0;
    write(bytes_left());
  }

 private:
  Stream stream_;
  Grid to_;
  const std::byte* from_ = nullptr;
  Index pitch_ = 0;
  Index rows_ = 0;
  Index row_bytes_ = 0;
  Index row_ = 0;
  Index done_ = 0;  ///< Of this row.
  Index credit_ = 0;
};

}  // namespace stridecheck::cpu
