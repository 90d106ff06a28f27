#include "fiber.hpp"

// Null unless AddressSanitizer is in the process, which must then hear of each change of stack.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" [[gnu::weak, gnu::visibility("default")]] void __sanitizer_start_switch_fiber(void**, const void*,
                                                                                         std::size_t);
extern "C" [[gnu::weak, gnu::visibility("default")]] void __sanitizer_finish_switch_fiber(void*, const void**,
                                                                                          std::size_t*);
// NOLINTEND(bugprone-reserved-identifier)

namespace stridecheck::sim {
namespace {

namespace context = boost::context;

constexpr std::size_t stack_bytes = 640 << 10;  // CUDA allows a thread 512 KiB.

struct KeptStack {
  void deallocate(context::stack_context& /*stack*/) const {}
};

/// For the sanitizer. One fiber runs at a time.
struct {
  const void* bottom = nullptr;
  std::size_t bytes = 0;
  void* saved = nullptr;
} scheduler_stack;

bool sanitized() { return __sanitizer_start_switch_fiber != nullptr; }

}  // namespace

Fiber::Fiber(void (*body)(Fiber&)) : stack_(stack_bytes) {
  set_accessible({stack_.begin(), stack_.end()}, true);
  // Stacks that all began at one offset in a page would fight over a few sets of the cache.
  static std::size_t made = 0;
  const std::size_t stagger = made++ % 16 * 256;
  const context::preallocated staggered(stack_.end() - stagger, stack_bytes - stagger, {});
  self_ =
      context::fiber(std::allocator_arg, staggered, KeptStack{}, [this, body](context::fiber&& scheduler) {
        if (sanitized()) {
          __sanitizer_finish_switch_fiber(nullptr, &scheduler_stack.bottom, &scheduler_stack.bytes);
        }
        scheduler_ = std::move(scheduler);
        body(*this);
        return std::move(scheduler_);
      });
}

void Fiber::resume() {
  if (sanitized()) __sanitizer_start_switch_fiber(&scheduler_stack.saved, stack_.begin(), stack_bytes);
  self_ = std::move(self_).resume();
  if (sanitized()) __sanitizer_finish_switch_fiber(scheduler_stack.saved, nullptr, nullptr);
}

void Fiber::note_escape() {
  if (!sanitized()) return;
  void* saved = nullptr;
  __sanitizer_start_switch_fiber(&saved, scheduler_stack.bottom, scheduler_stack.bytes);
  __sanitizer_finish_switch_fiber(scheduler_stack.saved, nullptr, nullptr);
}

void Fiber::yield() {
  void* saved = nullptr;
  if (sanitized()) __sanitizer_start_switch_fiber(&saved, scheduler_stack.bottom, scheduler_stack.bytes);
  scheduler_ = std::move(scheduler_).resume();
  if (sanitized()) __sanitizer_finish_switch_fiber(saved, &scheduler_stack.bottom, &scheduler_stack.bytes);
}

}  // namespace stridecheck::sim
