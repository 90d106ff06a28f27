#include "block.hpp"

#include <algorithm>
#include <utility>

#include "fault.hpp"

namespace stridecheck::sim {
namespace {

std::string to_string(Site site) {
  const char* slash = std::strrchr(site.file, '/');
  return std::string(slash != nullptr ? slash + 1 : site.file) + ':' + std::to_string(site.line);
}

std::uint64_t next_random(std::uint64_t& state) {
  state = state * 6364136223846793005U + 1442695040888963407U;
  return state >> 33;
}

}  // namespace

Block& the_block() {
  static Block& block = *new Block;
  return block;
}

void Block::run(const std::function<void()>& body, std::uint64_t seed) {
  body_ = &body;
  seed_ = seed;
  warps_ = {};
  threads_.resize(std::size_t{blockDim.x} * blockDim.y * blockDim.z);
  alive_ = 0;
  for (unsigned z = 0; z < blockDim.z; ++z) {
    for (unsigned y = 0; y < blockDim.y; ++y) {
      for (unsigned x = 0; x < blockDim.x; ++x, ++alive_) {
        threads_[alive_].index = {x, y, z};
        threads_[alive_].number = alive_;
        warps_[alive_ / 32].alive |= 1U << alive_ % 32;
      }
    }
  }
  while (alive_ > 0) {
    make_ready_in_new_order();
    while (!ready_.empty()) {
      Thread& thread = *ready_.back();
      if (thread.fiber == nullptr) {
        if (idle_fibers_.empty()) idle_fibers_.push_back(all_fibers_.emplace_back(new Fiber(serve)));
        thread.fiber = idle_fibers_.back();
        idle_fibers_.pop_back();
      }
      enter(thread);
      thread.fiber->resume();
      if (!failure_.empty()) throw Fault(failure_);
    }
    current_ = nullptr;
    // A thread that has ended counts as having arrived, as on the hardware.
    if (at_barrier_ != alive_) report_deadlock();
    at_barrier_ = 0;
    counted_votes_ = std::exchange(votes_, 0);
  }
}

void Block::make_ready_in_new_order() {
  for (Thread& thread : threads_) {
    if ((warps_[thread.number / 32].alive >> thread.number % 32 & 1U) != 0) ready_.push_back(&thread);
  }
  const std::uint64_t turn = seed_++;
  if (turn % 3 == 1) std::ranges::reverse(ready_);
  if (turn % 3 != 2) return;
  std::uint64_t state = turn;
  for (std::size_t i = ready_.size(); i > 1; --i) {
    std::swap(ready_[i - 1], ready_[next_random(state) * i >> 31]);
  }
}

void Block::enter(Thread& thread) {
  ready_.pop_back();
  current_ = &thread;
  threadIdx = thread.index;
}

void Block::serve(Fiber& fiber) {
  Block& block = the_block();
  for (;;) {
    (*block.body_)();
    block.end_thread();
    // Threads that never wait all run on one fiber, at the speed of a loop.
    if (!block.ready_.empty() && block.ready_.back()->fiber == nullptr) {
      block.ready_.back()->fiber = &fiber;
      block.enter(*block.ready_.back());
    } else {
      block.idle_fibers_.push_back(&fiber);
      fiber.yield();
    }
  }
}

void Block::end_thread() {
  Warp& warp = warps_[current_->number / 32];
  warp.alive &= ~(1U << current_->number % 32);
  current_->fiber = nullptr;
  --alive_;
  for (unsigned rest = warp.waiting; rest != 0; rest &= (rest - 1) & warp.waiting) {
    release_if_complete(threads_[current_->number / 32 * 32 + std::countr_zero(rest)]);
  }
}

void Block::fail(std::string reason) {
  failure_ = std::move(reason);
  for (;;) current_->fiber->yield();
}

int Block::barrier(bool vote, Site site) {
  if (at_barrier_++ == 0) barrier_site_ = site;
  if (site.line != barrier_site_.line ||
      (site.file != barrier_site_.file && std::strcmp(site.file, barrier_site_.file) != 0)) {
    fail("divergence: it reached the barrier at " + to_string(site) + " while others wait at " +
         to_string(barrier_site_));
  }
  votes_ += vote ? 1 : 0;
  current_->fiber->yield();
  return counted_votes_;
}

std::uint64_t Block::meet(Meeting meeting, unsigned mask, std::uint64_t value, int source) {
  Thread& thread = *current_;
  const unsigned lane = 1U << thread.number % 32;
  if ((mask & lane) == 0) fail("its own lane is not in the mask of a shuffle, vote or __syncwarp");
  thread.meeting = meeting;
  thread.mask = mask;
  thread.source = source;
  thread.brought = value;
  warps_[thread.number / 32].waiting |= lane;
  release_if_complete(thread);
  thread.fiber->yield();
  return thread.received;
}

std::uint64_t Block::exchange(unsigned mask, std::uint64_t value, int source) {
  return meet(Meeting::shuffle, mask, value, source);
}

unsigned Block::ballot(unsigned mask, bool vote) {
  return static_cast<unsigned>(meet(Meeting::vote, mask, vote ? 1 : 0, 0));
}

void Block::release_if_complete(const Thread& waiter) {
  Warp& warp = warps_[waiter.number / 32];
  const unsigned party = waiter.mask & warp.alive;
  if ((party & ~warp.waiting) != 0) return;
  Thread* lanes = &threads_[waiter.number / 32 * 32];
  std::uint64_t votes = 0;
  for (unsigned rest = party; rest != 0; rest &= rest - 1) {
    const Thread& other = lanes[std::countr_zero(rest)];
    if (other.mask != waiter.mask || other.meeting != waiter.meeting) return;
    votes |= (other.brought & 1) << std::countr_zero(rest);
  }
  const std::size_t first = ready_.size();
  for (unsigned rest = party; rest != 0; rest &= rest - 1) {
    Thread& other = lanes[std::countr_zero(rest)];
    other.received = (party >> other.source & 1U) != 0 ? lanes[other.source].brought : poison;
    if (waiter.meeting == Meeting::vote) other.received = votes;
    ready_.push_back(&other);
  }
  if (seed_ % 2 == 0) std::reverse(ready_.begin() + static_cast<std::ptrdiff_t>(first), ready_.end());
  warp.waiting &= ~party;
}

void Block::report_deadlock() const {
  const auto* warp = std::ranges::find_if(warps_, [](const Warp& each) { return each.waiting != 0; });
  throw Fault("divergence: thread " +
              std::to_string((warp - warps_.begin()) * 32 + std::countr_zero(warp->waiting)) +
              " waits in a shuffle, vote or __syncwarp for lanes that went elsewhere");
}

}  // namespace stridecheck::sim
