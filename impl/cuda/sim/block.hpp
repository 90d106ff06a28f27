// Runs the threads of one block, each as far as it can go before the next. That is the schedule
// under which a missing barrier does most harm. The order of threads changes at every barrier.
#pragma once

#include <cuda_runtime.h>

#include <array>
#include <string>
#include <vector>

#include "fiber.hpp"

namespace stridecheck::sim {

class Block {
 public:
  /// Runs `body` as each thread of blockDim. `seed` chooses the orders. Throws Fault.
  void run(const std::function<void()>& body, std::uint64_t seed);

  // For the running thread.
  int barrier(bool vote, Site site);
  std::uint64_t exchange(unsigned mask, std::uint64_t value, int source);
  unsigned ballot(unsigned mask, bool vote);
  [[noreturn]] void fail(std::string reason);

  bool is_running_a_thread() const { return current_ != nullptr; }

 private:
  enum class Meeting : std::uint8_t { shuffle, vote };

  struct Thread {
    uint3 index;
    int number;
    Fiber* fiber;  ///< Null until it starts, and once it has ended.
    Meeting meeting;
    unsigned mask;
    int source;
    std::uint64_t brought;
    std::uint64_t received;
  };

  /// A bit for each lane.
  struct Warp {
    unsigned alive = 0;
    unsigned waiting = 0;
  };

  static void serve(Fiber& fiber);
  void enter(Thread& thread);
  void end_thread();
  void make_ready_in_new_order();
  std::uint64_t meet(Meeting meeting, unsigned mask, std::uint64_t value, int source);
  void release_if_complete(const Thread& waiter);
  [[noreturn]] void report_deadlock() const;

  const std::function<void()>* body_ = nullptr;
  std::uint64_t seed_ = 0;
  std::vector<Thread> threads_;
  std::array<Warp, 32> warps_{};
  std::vector<Thread*> ready_;  ///< The last is next.
  std::vector<Fiber*> idle_fibers_;
  std::vector<Fiber*> all_fibers_;
  Thread* current_ = nullptr;
  int alive_ = 0;
  int at_barrier_ = 0;
  int votes_ = 0;
  int counted_votes_ = 0;
  Site barrier_site_{};
  std::string failure_;
};

/// There is one, since threadIdx is a global.
Block& the_block();

}  // namespace stridecheck::sim
