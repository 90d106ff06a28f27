// Fetches the next tile at an even pace while this one is worked on. The hardware's own prefetching needs
// longer runs than a tile has, and idles while staged data is used.
#pragma once

#include <utility>

#include "stridecheck/impl/cpu/scratch.hpp"
#include "stridecheck/impl/cpu/tiles/drain.hpp"
#include "stridecheck/impl/plan/access.hpp"

namespace stridecheck::cpu {

/// An offset into each cache line that an operand has in a whole tile.
class LineList {
 public:
  enum class Part : std::uint8_t {
    all,
    edges,  ///< The lines at the ends of runs, which cannot be streamed.
  };

  LineList() = default;
  /// `tile` has the tile's extents, and `alignment` is any bits that its address may have.
  LineList(const plan::Axes& tile, int operand, Index element_bytes, Index alignment, Part part,
           Scratch& scratch);

  std::span<const Index> offsets() const { return offsets_; }

 private:
  std::span<const Index> offsets_;
};

class Prefetcher {
 public:
  /// Few enough not to fill the queue of misses.
  static constexpr Index burst_lines = 8;
  static constexpr Index burst_bytes = burst_lines * cache_line_bytes;
  static constexpr Index most_sources = 7;

  Prefetcher() = default;
  explicit Prefetcher(plan::Residence residence) : residence_(residence) {}

  /// These come first, once for each tile.
  void clear();
  void add(const std::byte* base, const LineList& lines);
  /// What is left in `drain` is written at the same pace.
  void spread_over(Index work_bytes, Drain* drain = nullptr);

  bool is_active() const { return step_ != max_size; }
  /// Whether a move should fetch ahead for itself.
  bool leaves_it_to_moves() const { return !is_active() && residence_ == plan::Residence::memory; }

  void did(Index work_bytes) {
    credit_ += work_bytes;
    if (credit_ >= step_) catch_up();
  }

 private:
  struct Source {
    const std::byte* base;
    const Index* next;
    const Index* end;
  };

  void catch_up();

  std::array<Source, most_sources> sources_;
  plan::Residence residence_ = plan::Residence::memory;
  int count_ = 0;
  int current_ = 0;
  Drain* drain_ = nullptr;
  Index drained_bytes_ = 0;  ///< With each burst.
  Index lines_ = 0;
  Index credit_ = 0;
  Index step_ = max_size;  ///< Of work, for each burst.
};

/// Keeps the count in a register, for a loop whose turns are tiny.
class Pacer {
 public:
  explicit Pacer(Prefetcher& prefetcher) : prefetcher_(prefetcher) {}
  Pacer(const Pacer&) = delete;
  Pacer& operator=(const Pacer&) = delete;
  ~Pacer() { prefetcher_.did(bytes_); }

  void did(Index work_bytes) {
    bytes_ += work_bytes;
    if (bytes_ >= Prefetcher::burst_bytes) prefetcher_.did(std::exchange(bytes_, 0));
  }

 private:
  Prefetcher& prefetcher_;
  Index bytes_ = 0;
};

}  // namespace stridecheck::cpu
