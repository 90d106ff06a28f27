#include "grid.hpp"

#include <csetjmp>
#include <csignal>

#include "block.hpp"
#include "fault.hpp"
#include "shared_arena.hpp"

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
uint3 threadIdx;
uint3 blockIdx;
dim3 blockDim;
dim3 gridDim;
// NOLINTEND(readability-identifier-naming)

namespace stridecheck::sim {
namespace {

SharedArena& arena() {
  static SharedArena shared;
  return shared;
}

template <class Triple>
std::string to_string(const Triple& v) {
  return '(' + std::to_string(v.x) + ',' + std::to_string(v.y) + ',' + std::to_string(v.z) + ')';
}

/// Turns an access beyond shared memory, or the trap that a misaligned one is compiled to, into a jump.
/// Unless it takes all faults, the others go to whoever handled them before, who may know the operand.
class Traps {
 public:
  static inline sigjmp_buf escape;
  static inline std::optional<const void*> address;  ///< Nothing for a trap.

  explicit Traps(bool all_faults) {
    takes_all = all_faults;
    struct sigaction action = {};
    action.sa_sigaction = on_signal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
    for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &action, &previous[i]);
  }
  Traps(const Traps&) = delete;
  Traps& operator=(const Traps&) = delete;
  ~Traps() { restore(); }

 private:
  static constexpr std::array signals{SIGSEGV, SIGILL, SIGTRAP};
  static inline std::array<struct sigaction, 3> previous;
  static inline bool takes_all = false;

  static void restore() {
    for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &previous[i], nullptr);
  }

  static void on_signal(int signal, siginfo_t* info, void* /*context*/) {
    address = signal == SIGSEGV ? std::optional(info->si_addr) : std::nullopt;
    if (signal != SIGSEGV || takes_all || arena().covers(info->si_addr)) siglongjmp(escape, 1);
    restore();
  }
};

void run_blocks(const Launch& launch, std::size_t allowed_shared_bytes) {
  const dim3 grid = launch.grid;
  const std::uint64_t blocks = std::uint64_t{grid.x} * grid.y * grid.z;
  // Orders depend on the launch alone, so that a case replays.
  const std::uint64_t seed = blocks + launch.block.x / 32 + launch.shared_bytes / 4;
  for (std::uint64_t turn = 0; turn < blocks; ++turn) {
    const std::uint64_t number = seed % 2 == 0 ? turn : blocks - 1 - turn;
    blockIdx = {static_cast<unsigned>(number % grid.x), static_cast<unsigned>(number / grid.x % grid.y),
                static_cast<unsigned>(number / grid.x / grid.y)};
    arena().begin_block(launch.shared_bytes, allowed_shared_bytes);
    the_block().run(launch.thread, seed + number);
    arena().end_block();
  }
}

std::string describe_trap() {
  Fiber::note_escape();
  if (!Traps::address) return "a misaligned access, or a trap";
  if (!arena().covers(*Traps::address)) throw Fault("an illegal memory access", cudaErrorIllegalAddress);
  return "read or wrote " + arena().describe(*Traps::address);
}

/// Empty if there was none.
std::string fault_in_blocks(const Launch& launch, std::size_t allowed_shared_bytes) {
  if (sigsetjmp(Traps::escape, 0) != 0) return describe_trap();
  try {
    run_blocks(launch, allowed_shared_bytes);
    return "";
  } catch (const Fault& fault) {
    return fault.what();
  }
}

}  // namespace

std::string broken_limit(const Launch& launch, std::size_t allowed_shared_bytes) {
  const auto within = [](dim3 size, dim3 most) {
    return size.x - 1 < most.x && size.y - 1 < most.y && size.z - 1 < most.z;
  };
  if (!within(launch.grid, {0x7FFFFFFF, 65535, 65535})) {
    return "the grid is " + to_string(launch.grid) + ", but must be from (1,1,1) to (2147483647,65535,65535)";
  }
  if (!within(launch.block, {1024, 1024, 64}) || launch.block.x * launch.block.y * launch.block.z > 1024) {
    return "the block is " + to_string(launch.block) +
           ", but must have 1 to 1024 threads, and 64 at most along z";
  }
  if (launch.shared_bytes > allowed_shared_bytes) {
    return "it asks for " + std::to_string(launch.shared_bytes) + " bytes of shared memory, but is allowed " +
           std::to_string(allowed_shared_bytes);
  }
  return "";
}

void run_grid(const Launch& launch, std::size_t allowed_shared_bytes, bool harsh) {
  gridDim = launch.grid;
  blockDim = launch.block;
  const Traps traps(harsh);
  const std::string reason = fault_in_blocks(launch, allowed_shared_bytes);
  if (reason.empty()) return;
  const std::string thread = the_block().is_running_a_thread() ? ", thread " + to_string(threadIdx) : "";
  throw Fault(std::string("kernel ") + launch.name + ", block " + to_string(blockIdx) + thread + ": " +
              reason);
}

void* shared_memory(const SharedArray* array) {
  void* memory = arena().find(array);
  if (memory == nullptr) the_block().fail("it declares more shared memory than a block may have");
  return memory;
}

int barrier(bool vote, Site site) { return the_block().barrier(vote, site); }

std::uint64_t exchange(unsigned mask, std::uint64_t value, int source) {
  return the_block().exchange(mask, value, source);
}

unsigned ballot(unsigned mask, bool vote) { return the_block().ballot(mask, vote); }

}  // namespace stridecheck::sim
