// The device's memory. It starts as NaN, ends at a guard page, and is accessible only while the
// device works, so that a dereference on the host faults.
#pragma once

#include <map>
#include <memory>
#include <vector>

#include "emulator.hpp"
#include "guarded_pages.hpp"

namespace stridecheck::sim {

class GlobalMemory {
 public:
  /// Both throw std::bad_alloc.
  void* allocate(std::size_t bytes);
  void* allocate_sparse(std::size_t bytes, std::span<const Range> used);

  bool is_allocation(const void* memory) const { return allocations_.contains(memory); }
  /// Whether all of these bytes lie in one allocation.
  bool holds(const void* first, std::size_t bytes) const;
  std::size_t allocations() const { return allocations_.size(); }

  /// Throws Fault if the bytes around it were written.
  void release(const void* memory);
  void set_accessible(bool accessible);

 private:
  struct Allocation {
    std::unique_ptr<GuardedPages> pages;
    std::span<std::byte> bytes;
    std::vector<std::span<std::byte>> backed;
    std::vector<std::span<std::byte>> margins;
  };

  void* keep(Allocation allocation);

  std::map<const void*, Allocation> allocations_;
  bool accessible_ = false;
};

}  // namespace stridecheck::sim
