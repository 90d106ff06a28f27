#include "stridecheck/impl/cpu/scratch.hpp"

#include <sys/mman.h>

#include <cstdlib>
#include <memory>

namespace stridecheck::cpu {
namespace {

struct Block {
  std::unique_ptr<std::byte, decltype([](std::byte* memory) { std::free(memory); })> memory;
  Index used = 0;
};

thread_local Block block;

/// In small pages, a tile's share of each cache set would be luck, and so would its speed.
std::byte* allocate_in_huge_pages(std::size_t bytes) {
  void* memory = std::aligned_alloc(std::size_t{2} << 20, bytes);
  if (memory != nullptr) madvise(memory, bytes, MADV_HUGEPAGE);
  return static_cast<std::byte*>(memory);
}

}  // namespace

void* Scratch::take_bytes(Index bytes) {
  Block& own = block;
  if (!own.memory) own.memory.reset(allocate_in_huge_pages(capacity_bytes));
  bytes = round_up(bytes, cache_line_bytes);
  if (!own.memory || bytes > capacity_bytes - own.used) throw std::bad_alloc();
  own.used += bytes;
  taken_ += bytes;
  return own.memory.get() + own.used - bytes;
}

void Scratch::give_back() const { block.used -= taken_; }

}  // namespace stridecheck::cpu
