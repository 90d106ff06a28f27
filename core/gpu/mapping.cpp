#include "stridecheck/core/gpu/mapping.hpp"

#include <algorithm>

namespace stridecheck::gpu {

std::vector<ScRange> whole_granules(std::span<const ScRange> used, std::size_t granule) {
  std::vector<ScRange> pieces;
  for (const ScRange& range : used) {
    const std::size_t first = range.first / granule * granule;
    if (pieces.empty() || first > pieces.back().last) pieces.push_back({first, first});
    pieces.back().last = (range.last + granule - 1) / granule * granule;
  }
  return pieces;
}

Mapping::Mapping(const Driver& driver, int device, std::size_t bytes, std::size_t granule)
    : driver_(driver), location_{.id = device}, bytes_(bytes) {
  driver.check(driver.cuMemAddressReserve(&base_, bytes, granule, nullptr, 0), "reserving device addresses");
}

void Mapping::back(const ScRange& piece) {
  const std::size_t size = piece.last - piece.first;
  const MemoryProperties properties{.location = location_};
  MemoryHandle handle = 0;
  driver_.check(driver_.cuMemCreate(&handle, size, &properties, 0), "the device cannot hold the case");
  const Result mapped = driver_.cuMemMap(base_ + piece.first, size, 0, handle, 0);
  // The memory lives on until it is unmapped.
  driver_.cuMemRelease(handle);
  driver_.check(mapped, "cuMemMap");
  pieces_.push_back(piece);
  const Access access{location_};
  driver_.check(driver_.cuMemSetAccess(base_ + piece.first, size, &access, 1), "cuMemSetAccess");
}

// Only a context that has died makes these fail, and the next call reports that.
Mapping::~Mapping() {
  for (const ScRange& piece : pieces_) driver_.cuMemUnmap(base_ + piece.first, piece.last - piece.first);
  driver_.cuMemAddressFree(base_, bytes_);
}

std::size_t Mapping::backed_bytes() const {
  std::size_t total = 0;
  for (const ScRange& piece : pieces_) total += piece.last - piece.first;
  return total;
}

bool Mapping::is_like(std::size_t bytes, std::span<const ScRange> pieces) const {
  const auto ends = [](const ScRange& piece) { return std::pair(piece.first, piece.last); };
  return bytes == bytes_ && std::ranges::equal(pieces, pieces_, {}, ends, ends);
}

}  // namespace stridecheck::gpu
