// Lays a case's operands out in one range of addresses. Only the pages that hold elements, with a
// margin, are ever backed, so a stride of billions costs nothing and a wild access finds no page.
#pragma once

#include "stridecheck/core/case.hpp"

namespace stridecheck::conformance {

/// Bytes from the start of the placement: [first, last).
struct ByteRange {
  Index first = 0;
  Index last = 0;

  Index size() const { return last - first; }
};

/// What lies between storages.
enum class Spacing : std::uint8_t {
  wide,      ///< Enough unbacked pages to catch a wild stride, or an index that wrapped at 32 bits.
  granules,  ///< The same for a GPU, which leaves only whole granules unbacked.
  padded,    ///< For a device on which nothing faults: a page of canaries at either end.
  compact,   ///< A few unbacked pages.
};

/// The bytes of addresses that this process may have, if `ulimit -v` is set.
std::optional<Index> address_limit();

class Placement {
 public:
  /// Throws InputError if the case needs more addresses than there are. It borrows `steps`.
  Placement(const Case& steps, Spacing spacing);

  const Case& steps() const { return steps_; }
  Spacing spacing() const { return spacing_; }
  Index bytes() const { return bytes_; }
  /// The inaccessible bytes at either end.
  Index border() const { return border_; }
  /// Whole pages, ascending.
  const std::vector<ByteRange>& windows() const { return windows_; }
  /// The parts of the windows that lie in and around an output.
  const std::vector<ByteRange>& around_outputs() const { return around_outputs_; }
  /// Element zero of each operand of a step, for a placement that begins at `base`.
  std::vector<void*> addresses(std::size_t step, std::byte* base) const;

  /// "x[3,4]", "a gap in out" or "12 bytes past the end of b"
  std::string describe(std::size_t step, Index offset) const;

 private:
  const Case& steps_;
  Spacing spacing_;
  Index bytes_ = 0;
  Index border_ = 0;
  std::vector<ByteRange> windows_;
  std::vector<ByteRange> around_outputs_;
  std::vector<std::vector<Index>> element_zero_;
};

}  // namespace stridecheck::conformance
