#include "global_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <utility>

#include "fault.hpp"

namespace stridecheck::sim {
namespace {

constexpr std::size_t malloc_alignment = 256;
/// Without virtual memory, a case may allocate gigabytes of which it uses a few pages.
constexpr std::size_t most_filled_bytes = std::size_t{64} << 20;

constexpr std::size_t most_freed = 16;

void discard(std::span<std::byte> pages) {
  set_accessible(pages, false);
  madvise(pages.data(), pages.size(), MADV_DONTNEED);
}

std::byte* aligned_up(std::byte* address, std::size_t unit) {
  const auto number = reinterpret_cast<std::uintptr_t>(address);
  return address + (rounded_up(number, unit) - number);
}

}  // namespace

GlobalMemory::Physical GlobalMemory::take(std::size_t bytes) {
  if (bytes > free_bytes_) throw std::bad_alloc();
  free_bytes_ -= bytes;
  return {new std::size_t(bytes), [this](const std::size_t* held) {
            free_bytes_ += *held;
            delete held;
          }};
}

void GlobalMemory::open(const Region& region) const {
  sim::set_accessible(region.pages, true);
  const std::span<std::byte> filled = region.bytes.first(std::min(region.bytes.size(), most_filled_bytes));
  if (!harsh_) fill_with_poison(filled);
  // What an earlier owner left.
  if (harsh_ && !freed_.empty() && region.own != nullptr) std::ranges::fill(filled, std::byte{0x3D});
  std::ranges::for_each(region.margins, fill_with_poison);
  sim::set_accessible(region.pages, accessible_);
}

// The margins do what compute-sanitizer would, since only their owner knows of a kernel's scratch.
void* GlobalMemory::allocate(std::size_t bytes) {
  Physical physical = take(bytes);
  const std::size_t padded = rounded_up(bytes, malloc_alignment);
  const std::size_t after = harsh_ ? malloc_alignment : 0;
  auto pages = std::make_unique<GuardedPages>(rounded_up(malloc_alignment + padded + after, granule()));
  std::byte* first = harsh_ ? pages->begin() + malloc_alignment : pages->end() - padded;
  Region region{std::move(physical),
                {first, bytes},
                {pages->begin(), pages->end()},
                nullptr,
                {{first - malloc_alignment, first}, {first + bytes, first + padded + after}}};
  region.own = std::move(pages);
  open(region);
  regions_.emplace(first, std::move(region));
  return first;
}

bool GlobalMemory::is_allocation(const void* memory) const {
  const auto found = regions_.find(memory);
  return found != regions_.end() && found->second.own != nullptr;
}

std::size_t GlobalMemory::allocations() const {
  return static_cast<std::size_t>(
      std::ranges::count_if(regions_, [](const auto& entry) { return entry.second.own != nullptr; }));
}

void GlobalMemory::release(const void* memory) {
  const auto node = regions_.extract(memory);
  if (node.empty()) throw Fault("freed device memory twice");
  Region& allocation = node.mapped();
  sim::set_accessible(allocation.pages, true);
  for (const std::span<std::byte> margin : allocation.margins) {
    if (const std::byte* changed = first_change(margin)) {
      throw Fault("wrote outside a device allocation of " + std::to_string(allocation.bytes.size()) +
                  " bytes, at offset " + std::to_string(changed - allocation.bytes.data()));
    }
  }
  discard(allocation.pages);
  freed_.push_back(std::move(allocation.own));
  if (freed_.size() > most_freed) freed_.pop_front();
}

std::byte* GlobalMemory::reserve(std::size_t bytes) {
  require(bytes > 0 && bytes % page_bytes() == 0, "cuMemAddressReserve: the size is not whole pages");
  auto pages = std::make_unique<GuardedPages>(bytes + granule());
  std::byte* first = aligned_up(pages->begin(), granule());
  reservations_.emplace(first, Reservation{std::move(pages), bytes});
  return first;
}

bool GlobalMemory::is_reserved(const void* address) const {
  return std::ranges::any_of(reservations_,
                             [&](const auto& entry) { return entry.second.pages->covers(address); });
}

void GlobalMemory::free_addresses(const std::byte* first, std::size_t bytes) {
  const auto found = reservations_.find(first);
  require(found != reservations_.end() && found->second.bytes == bytes,
          "cuMemAddressFree: this is not what was reserved");
  require(regions_.lower_bound(first) == regions_.lower_bound(first + bytes),
          "cuMemAddressFree: a part is still mapped");
  reservations_.erase(found);
}

std::uint64_t GlobalMemory::create(std::size_t bytes) {
  require(bytes > 0 && bytes % granule() == 0, "cuMemCreate: the size is not whole granules");
  handles_.emplace(++last_handle_, take(bytes));
  return last_handle_;
}

void GlobalMemory::release_handle(std::uint64_t handle) {
  require(handles_.erase(handle) == 1, "cuMemRelease: there is no such handle");
}

void GlobalMemory::map(std::byte* first, std::size_t bytes, std::uint64_t handle) {
  require(handles_.contains(handle) && *handles_.at(handle) == bytes,
          "cuMemMap: the handle has another size");
  require(aligned_up(first, granule()) == first, "cuMemMap: the address is not at a granule");
  const auto next = reservations_.upper_bound(first);
  require(next != reservations_.begin() &&
              first + bytes <= std::prev(next)->first + std::prev(next)->second.bytes,
          "cuMemMap: the addresses are not reserved");
  require(!holds(first, 1) && regions_.lower_bound(first) == regions_.lower_bound(first + bytes),
          "cuMemMap: the addresses are mapped already");
  regions_.emplace(first, Region{handles_.at(handle), {first, bytes}, {}});
}

GlobalMemory::Region& GlobalMemory::mapping_at(const std::byte* first, std::size_t bytes) {
  const auto found = regions_.find(first);
  require(found != regions_.end() && found->second.own == nullptr && found->second.bytes.size() == bytes,
          "the addresses are not one whole mapping");
  return found->second;
}

void GlobalMemory::grant_access(const std::byte* first, std::size_t bytes) {
  Region& mapping = mapping_at(first, bytes);
  if (std::exchange(mapping.pages, mapping.bytes).empty()) open(mapping);
}

void GlobalMemory::unmap(const std::byte* first, std::size_t bytes) {
  discard(mapping_at(first, bytes).bytes);
  regions_.erase(first);
}

bool GlobalMemory::holds(const void* first, std::size_t bytes) const {
  const auto next = regions_.upper_bound(first);
  if (next == regions_.begin() || std::prev(next)->second.pages.empty()) return false;
  const std::span<std::byte> held = std::prev(next)->second.bytes;
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(first) - reinterpret_cast<std::uintptr_t>(held.data());
  return offset <= held.size() && bytes <= held.size() - offset;
}

void GlobalMemory::set_accessible(const void* first, std::size_t bytes, bool accessible) const {
  if (accessible_ || !holds(first, bytes)) return;
  auto* start = static_cast<std::byte*>(const_cast<void*>(first));
  sim::set_accessible({aligned_up(start + 1, page_bytes()) - page_bytes(), start + bytes}, accessible);
}

void GlobalMemory::set_accessible(bool accessible) {
  if (std::exchange(accessible_, accessible) == accessible) return;
  for (const auto& [first, region] : regions_) {
    if (!region.pages.empty()) sim::set_accessible(region.pages, accessible);
  }
}

}  // namespace stridecheck::sim
