#include "stridecheck/impl/cpu/scratch.hpp"

#include <cstdlib>
#include <memory>

namespace stridecheck::cpu {
namespace {

struct Block {
  std::unique_ptr<std::byte, decltype([](std::byte* memory) { std::free(memory); })> memory;
  Index used = 0;
};

thread_local Block block;

}  // namespace

void* Scratch::take_bytes(Index bytes) {
  Block& own = block;
  if (!own.memory) own.memory.reset(static_cast<std::byte*>(std::aligned_alloc(4096, capacity_bytes)));
  bytes = round_up(bytes, cache_line_bytes);
  if (!own.memory || bytes > capacity_bytes - own.used) throw std::bad_alloc();
  own.used += bytes;
  taken_ += bytes;
  return own.memory.get() + own.used - bytes;
}

void Scratch::give_back() const { block.used -= taken_; }

}  // namespace stridecheck::cpu
