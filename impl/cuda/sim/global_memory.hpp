// A GPU's memory. It is accessible only while that GPU works, so that a dereference on the host, or by
// the other GPU, faults. Unless the GPU is harsh it starts as NaN, and an allocation ends at a guard page.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "guarded_pages.hpp"

namespace stridecheck::sim {

/// Its functions throw Error where CUDA's would fail.
class GlobalMemory {
 public:
  GlobalMemory(bool harsh, std::size_t capacity) : harsh_(harsh), free_bytes_(capacity) {}

  void* allocate(std::size_t bytes);
  bool is_allocation(const void* memory) const;
  std::size_t allocations() const;
  /// Throws Fault if the bytes around it were written.
  void release(const void* memory);

  // The driver's virtual memory.
  std::size_t granule() const { return harsh_ ? std::size_t{2} << 20 : page_bytes(); }
  std::byte* reserve(std::size_t bytes);
  bool is_reserved(const void* address) const;
  void free_addresses(const std::byte* first, std::size_t bytes);
  std::uint64_t create(std::size_t bytes);
  void release_handle(std::uint64_t handle);
  void map(std::byte* first, std::size_t bytes, std::uint64_t handle);
  void grant_access(const std::byte* first, std::size_t bytes);
  void unmap(const std::byte* first, std::size_t bytes);

  /// Whether all of these bytes lie in one allocation, or in one mapping that may be accessed.
  bool holds(const void* first, std::size_t bytes) const;
  void set_accessible(bool accessible);
  /// For a transfer, which need not pay for opening everything. It passes over host memory.
  void set_accessible(const void* first, std::size_t bytes, bool accessible) const;

 private:
  /// Counts against the capacity while it lives.
  using Physical = std::shared_ptr<const std::size_t>;

  struct Region {
    Physical physical;
    std::span<std::byte> bytes;
    std::span<std::byte> pages;                   ///< Empty for a mapping without access.
    std::unique_ptr<GuardedPages> own = nullptr;  ///< Null for a mapping.
    std::vector<std::span<std::byte>> margins = {};
  };

  struct Reservation {
    std::unique_ptr<GuardedPages> pages;
    std::size_t bytes;
  };

  Physical take(std::size_t bytes);
  void open(const Region& region) const;
  Region& mapping_at(const std::byte* first, std::size_t bytes);

  bool harsh_;
  std::size_t free_bytes_;
  std::map<const void*, Region> regions_;
  std::map<const std::byte*, Reservation> reservations_;
  std::map<std::uint64_t, Physical> handles_;
  std::deque<std::unique_ptr<GuardedPages>> freed_;  ///< Kept for a while, so that a later use faults.
  std::uint64_t last_handle_ = 0;
  bool accessible_ = false;
};

}  // namespace stridecheck::sim
