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

 private:
  struct Stack {
    const void* bottom = nullptr;
    std::size_t bytes = 0;
  };

  GuardedPages stack_;
  boost::context::fiber self_;
  boost::context::fiber scheduler_;
  Stack scheduler_stack_;
};

}  // namespace stridecheck::sim
