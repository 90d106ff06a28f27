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

/// Turns a stray access, or the trap that a misaligned one is compiled to, into a jump.
class Traps {
 public:
  static inline sigjmp_buf escape;
  static inline std::optional<const void*> address;  ///< Nothing for a trap.

  static inline const std::function<Stray(const void*)>* treatment = nullptr;

  explicit Traps(const std::function<Stray(const void*)>& of_strays) {
    treatment = &of_strays;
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

  static void restore() {
    for (std::size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &previous[i], nullptr);
  }

  static void on_signal(int signal, siginfo_t* info, void* /*context*/) {
    address = signal == SIGSEGV ? std::optional(info->si_addr) : std::nullopt;
    if (signal != SIGSEGV || (*treatment)(info->si_addr) != Stray::passed_on) siglongjmp(escape, 1);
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

Fault in_kernel(const Launch& launch, const std::string& reason, cudaError_t code = cudaErrorLaunchFailure) {
  const std::string thread = the_block().is_running_a_thread() ? ", thread " + to_string(threadIdx) : "";
  return Fault(
      std::string("kernel ") + launch.name + ", block " + to_string(blockIdx) + thread + ": " + reason, code);
}

Fault trap_in(const Launch& launch) {
  Fiber::note_escape();
  if (!Traps::address) return in_kernel(launch, "a misaligned access, or a trap");
  const void* address = *Traps::address;
  if (arena().covers(address)) return in_kernel(launch, "read or wrote " + arena().describe(address));
  const char* reason = "an illegal memory access";
  return (*Traps::treatment)(address) == Stray::named ? in_kernel(launch, reason, cudaErrorIllegalAddress)
                                                      : Fault(reason, cudaErrorIllegalAddress);
}

std::optional<Fault> fault_in_blocks(const Launch& launch, std::size_t allowed_shared_bytes) {
  if (sigsetjmp(Traps::escape, 0) != 0) return trap_in(launch);
  try {
    run_blocks(launch, allowed_shared_bytes);
    return std::nullopt;
  } catch (const Fault& fault) {
    return in_kernel(launch, fault.what());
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

void run_grid(const Launch& launch, std::size_t allowed_shared_bytes,
              const std::function<Stray(const void*)>& treatment) {
  gridDim = launch.grid;
  blockDim = launch.block;
  const Traps traps(treatment);
  if (const auto fault = fault_in_blocks(launch, allowed_shared_bytes)) throw Fault(*fault);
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
