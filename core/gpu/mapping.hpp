// Device addresses of which only some pieces have memory. A case may span tens of gigabytes and use a few
// pages, and a kernel that strays from the pieces faults.
#pragma once

#include <span>
#include <vector>

#include "stridecheck/core/gpu/driver.hpp"
#include "stridecheck/core/plugin.h"

namespace stridecheck::gpu {

/// The ranges, which ascend, widened to granules. Those that then touch are one, so that no transfer has to
/// cross from one piece of memory to the next.
std::vector<ScRange> whole_granules(std::span<const ScRange> used, std::size_t granule);

/// Nothing may be using it when it ends.
class Mapping {
 public:
  /// Both throw BackendError.
  Mapping(const Driver& driver, int device, std::size_t bytes, std::size_t granule);
  void back(const ScRange& piece);

  Mapping(const Mapping&) = delete;
  Mapping& operator=(const Mapping&) = delete;
  ~Mapping();

  std::byte* base() const { return base_; }
  std::size_t backed_bytes() const;
  bool is_like(std::size_t bytes, std::span<const ScRange> pieces) const;

 private:
  const Driver& driver_;
  Location location_;
  std::size_t bytes_;
  std::byte* base_ = nullptr;
  std::vector<ScRange> pieces_;
};

}  // namespace stridecheck::gpu
