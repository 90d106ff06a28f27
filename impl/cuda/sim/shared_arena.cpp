#include "shared_arena.hpp"

#include <algorithm>

#include "fault.hpp"

namespace stridecheck::sim {
namespace {

constexpr std::size_t canary_bytes = 256;
/// nvcc gives no less in practice, and kernels that cast an array to float4 count on it.
constexpr std::size_t least_alignment = 16;

}  // namespace

SharedArena::Slot::Slot() : pages(most_shared_bytes + page_bytes()) {
  set_accessible({pages.begin(), pages.end()}, true);
}

void SharedArena::begin_block(std::size_t dynamic_bytes, std::size_t allowed_bytes) {
  used_slots_ = static_bytes_ = 0;
  dynamic_bytes_ = dynamic_bytes;
  allowed_bytes_ = allowed_bytes;
}

void* SharedArena::find(const SharedArray* array) {
  for (std::size_t i = 0; i < used_slots_; ++i) {
    if (slots_[i].array == array) return slots_[i].bytes.data();
  }
  const std::size_t bytes = array != nullptr ? array->bytes : dynamic_bytes_;
  if (array != nullptr) static_bytes_ += bytes;
  if (static_bytes_ > default_shared_bytes || static_bytes_ + dynamic_bytes_ > allowed_bytes_) return nullptr;
  if (used_slots_ == slots_.size()) slots_.emplace_back();
  Slot& slot = slots_[used_slots_++];
  const std::size_t alignment = std::max(least_alignment, array != nullptr ? array->alignment : 0);
  slot.array = array;
  slot.bytes = {slot.pages.end() - rounded_up(bytes, alignment), bytes};
  fill_with_poison({slot.bytes.data() - canary_bytes, slot.pages.end()});
  return slot.bytes.data();
}

void SharedArena::end_block() const {
  for (std::size_t i = 0; i < used_slots_; ++i) {
    const Slot& slot = slots_[i];
    const std::byte* changed = first_change({slot.bytes.data() - canary_bytes, canary_bytes});
    if (changed == nullptr) changed = first_change({slot.bytes.data() + slot.bytes.size(), slot.pages.end()});
    if (changed != nullptr) throw Fault("wrote to " + describe(changed));
  }
}

bool SharedArena::covers(const void* address) const {
  return std::ranges::any_of(slots_, [&](const Slot& slot) { return slot.pages.covers(address); });
}

std::string SharedArena::describe(const void* address) const {
  const Slot& slot =
      *std::ranges::find_if(slots_, [&](const Slot& each) { return each.pages.covers(address); });
  return "byte " + std::to_string(static_cast<const std::byte*>(address) - slot.bytes.data()) + " of " +
         (slot.array != nullptr ? std::string("the shared array ") + slot.array->name
                                : "dynamic shared memory") +
         ", which has " + std::to_string(slot.bytes.size()) + " bytes";
}

}  // namespace stridecheck::sim
