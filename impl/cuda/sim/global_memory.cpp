#include "global_memory.hpp"

#include <unistd.h>

#include <string>

#include "fault.hpp"

namespace stridecheck::sim {
namespace {

constexpr std::size_t malloc_alignment = 256;

/// All of it is touched at once, and the host must survive that.
std::size_t most_bytes() { return static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) / 2 * page_bytes(); }

}  // namespace

void* GlobalMemory::allocate(std::size_t bytes) {
  if (bytes > most_bytes()) throw std::bad_alloc();
  const std::size_t padded = rounded_up(bytes, malloc_alignment);
  auto pages = std::make_unique<GuardedPages>(padded + malloc_alignment);
  const std::span<std::byte> all(pages->begin(), pages->end());
  std::byte* first = pages->end() - padded;
  return keep({std::move(pages),
               {first, bytes},
               {all},
               {{first - malloc_alignment, first}, all.last(padded - bytes)}});
}

void* GlobalMemory::allocate_sparse(std::size_t bytes, std::span<const Range> used) {
  Allocation allocation{std::make_unique<GuardedPages>(bytes), {}, {}, {}};
  std::byte* first = allocation.pages->begin();
  allocation.bytes = {first, bytes};
  std::size_t total = 0;
  for (const Range& range : used) {
    allocation.backed.emplace_back(first + range.first / page_bytes() * page_bytes(),
                                   first + rounded_up(range.last, page_bytes()));
    total += allocation.backed.back().size();
  }
  if (total > most_bytes()) throw std::bad_alloc();
  return keep(std::move(allocation));
}

void* GlobalMemory::keep(Allocation allocation) {
  for (const std::span<std::byte> pages : allocation.backed) {
    sim::set_accessible(pages, true);
    fill_with_poison(pages);
    sim::set_accessible(pages, accessible_);
  }
  std::byte* first = allocation.bytes.data();
  allocations_.emplace(first, std::move(allocation));
  return first;
}

bool GlobalMemory::holds(const void* first, std::size_t bytes) const {
  const auto next = allocations_.upper_bound(first);
  if (next == allocations_.begin()) return false;
  const std::span<std::byte> held = std::prev(next)->second.bytes;
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(first) - reinterpret_cast<std::uintptr_t>(held.data());
  return offset <= held.size() && bytes <= held.size() - offset;
}

void GlobalMemory::release(const void* memory) {
  const auto node = allocations_.extract(memory);
  if (node.empty()) throw Fault("freed device memory twice");
  const Allocation& allocation = node.mapped();
  if (!allocation.margins.empty()) sim::set_accessible(allocation.backed.front(), true);
  for (const std::span<std::byte> margin : allocation.margins) {
    if (const std::byte* changed = first_change(margin)) {
      throw Fault("wrote outside a device allocation of " + std::to_string(allocation.bytes.size()) +
                  " bytes, at offset " + std::to_string(changed - allocation.bytes.data()));
    }
  }
}

void GlobalMemory::set_accessible(bool accessible) {
  accessible_ = accessible;
  for (const auto& [first, allocation] : allocations_) {
    for (const std::span<std::byte> pages : allocation.backed) sim::set_accessible(pages, accessible);
  }
}

}  // namespace stridecheck::sim
