#pragma once

#include <cstddef>

#include <memory>
#include <vector>

#include "stridecheck/core/dims.hpp"

namespace stridecheck::cpu {

using Buffer = std::unique_ptr<std::byte[]>;  // NOLINT(modernize-avoid-c-arrays): a vector would zero it.

inline Buffer allocate(Index bytes) { return Buffer(new std::byte[static_cast<std::size_t>(bytes)]); }

/// Working memory from a fixed block that each thread allocates once. What a Scratch took is given
/// back when it goes out of scope, so Scratch objects must nest.
class Scratch {
 public:
  static constexpr Index capacity_bytes = Index{16} << 20;

  Scratch() = default;
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch() {
    if (taken_ > 0) give_back();
  }

  /// Not initialised, and aligned to a cache line.
  template <class T = std::byte>
  T* take(Index count) {
    return static_cast<T*>(take_bytes(count * static_cast<Index>(sizeof(T))));
  }

 private:
  void* take_bytes(Index bytes);
  void give_back() const;

  Index taken_ = 0;
};

/// For memory that grows with an operand: scratch where that has room, and otherwise the heap.
class Workspace {
 public:
  template <class T = std::byte>
  T* take(Index count) {
    const Index bytes = count * static_cast<Index>(sizeof(T));
    if (bytes <= most_scratch_bytes) return scratch_.take<T>(count);
    std::byte* const start = spilled_.emplace_back(allocate(bytes + cache_line_bytes)).get();
    return reinterpret_cast<T*>(start + (-reinterpret_cast<std::intptr_t>(start) & (cache_line_bytes - 1)));
  }

 private:
  static constexpr Index most_scratch_bytes = Scratch::capacity_bytes / 32;

  Scratch scratch_;
  std::vector<Buffer> spilled_;
};

/// An odd number of cache lines, so that rows this far apart spread over all the sets of a cache.
constexpr Index padded_pitch(Index row_bytes) {
  return round_up(row_bytes, cache_line_bytes) | cache_line_bytes;
}

/// Rows end to end, unless that would crowd them into a few sets.
constexpr Index uncrowded_pitch(Index row_bytes) {
  return row_bytes % 256 == 0 ? padded_pitch(row_bytes) : row_bytes;
}

}  // namespace stridecheck::cpu
