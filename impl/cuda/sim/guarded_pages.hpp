#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace stridecheck::sim {

std::size_t page_bytes();
inline std::size_t rounded_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

/// Whole pages between two wide guards. None is accessible at first.
class GuardedPages {
 public:
  static constexpr std::size_t guard_bytes = std::size_t{1} << 20;

  /// Throws std::bad_alloc.
  explicit GuardedPages(std::size_t bytes);
  GuardedPages(const GuardedPages&) = delete;
  GuardedPages& operator=(const GuardedPages&) = delete;
  ~GuardedPages();

  std::byte* begin() const { return begin_; }
  std::byte* end() const { return end_; }
  /// The guards count too.
  bool covers(const void* address) const {
    return address >= begin_ - guard_bytes && address < end_ + guard_bytes;
  }

 private:
  std::byte* begin_;
  std::byte* end_;
};

/// For whole pages. Throws std::bad_alloc.
void set_accessible(std::span<std::byte> pages, bool accessible);

void fill_with_poison(std::span<std::byte> bytes);
/// The first byte that is not as fill_with_poison left it, or null.
const std::byte* first_change(std::span<const std::byte> bytes);

}  // namespace stridecheck::sim
