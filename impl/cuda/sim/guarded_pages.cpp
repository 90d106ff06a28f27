#include "guarded_pages.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "fault.hpp"

namespace stridecheck::sim {
namespace {

std::byte poison_at(const std::byte* address) {
  return static_cast<std::byte>(poison >> reinterpret_cast<std::uintptr_t>(address) % 8 * 8 & 0xFF);
}

}  // namespace

std::size_t page_bytes() {
  static const auto bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  return bytes;
}

GuardedPages::GuardedPages(std::size_t bytes) {
  if (bytes >> 46 != 0) throw std::bad_alloc();
  bytes = rounded_up(bytes, page_bytes());
  void* memory =
      mmap(nullptr, bytes + 2 * guard_bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  begin_ = static_cast<std::byte*>(memory) + guard_bytes;
  end_ = begin_ + bytes;
}

GuardedPages::~GuardedPages() {
  munmap(begin_ - guard_bytes, static_cast<std::size_t>(end_ - begin_) + 2 * guard_bytes);
}

void set_accessible(std::span<std::byte> pages, bool accessible) {
  if (mprotect(pages.data(), pages.size(), accessible ? PROT_READ | PROT_WRITE : PROT_NONE) != 0) {
    throw std::bad_alloc();
  }
}

void fill_with_poison(std::span<std::byte> bytes) {
  std::size_t done = std::min<std::size_t>(bytes.size(), 8);
  for (std::byte& byte : bytes.first(done)) byte = poison_at(&byte);
  for (; done < bytes.size(); done *= 2) {
    std::memcpy(&bytes[done], bytes.data(), std::min(done, bytes.size() - done));
  }
}

const std::byte* first_change(std::span<const std::byte> bytes) {
  const auto changed =
      std::ranges::find_if(bytes, [](const std::byte& byte) { return byte != poison_at(&byte); });
  return changed == bytes.end() ? nullptr : &*changed;
}

}  // namespace stridecheck::sim
