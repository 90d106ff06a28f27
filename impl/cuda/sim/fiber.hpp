#pragma once

#include <boost/context/fiber.hpp>

#include "guarded_pages.hpp"

namespace stridecheck::sim {

/// A stack of its own, on which `body` runs for ever. It is never unwound, since after a fault it may
/// stand in the middle of a kernel.
class Fiber {
 public:
  explicit Fiber(void (*body)(Fiber&));
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber() = delete;

  /// From the scheduler. Returns at the fiber's next yield.
  void resume();
  void yield();
  /// For the scheduler to call when a jump has brought it back from a fiber, in the place of a yield.
  static void note_escape();

 private:
  GuardedPages stack_;
  boost::context::fiber self_;
  boost::context::fiber scheduler_;
};

}  // namespace stridecheck::sim
