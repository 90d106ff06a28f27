// A block's shared memory. Each array starts as NaN, ends at a guard page, and has canaries before it.
#pragma once

#include <cuda_runtime.h>

#include <deque>
#include <string>

#include "guarded_pages.hpp"

namespace stridecheck::sim {

/// An H100's.
inline constexpr std::size_t default_shared_bytes = 48 << 10;
inline constexpr std::size_t most_shared_bytes = 227 << 10;

class SharedArena {
 public:
  /// `allowed_bytes` is for static and dynamic memory together.
  void begin_block(std::size_t dynamic_bytes, std::size_t allowed_bytes);
  /// Throws Fault if a canary has changed.
  void end_block() const;

  /// Null names the dynamic array. Returns null if the block would have more than it is allowed.
  void* find(const SharedArray* array);

  bool covers(const void* address) const;
  /// For an address that it covers.
  std::string describe(const void* address) const;

 private:
  struct Slot {
    Slot();

    GuardedPages pages;
    const SharedArray* array = nullptr;
    std::span<std::byte> bytes;
  };

  std::deque<Slot> slots_;
  std::size_t used_slots_ = 0;
  std::size_t dynamic_bytes_ = 0;
  std::size_t static_bytes_ = 0;
  std::size_t allowed_bytes_ = 0;
};

}  // namespace stridecheck::sim
