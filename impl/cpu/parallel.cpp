#include "stridecheck/impl/cpu/parallel.hpp"

#include <omp.h>
#include <pthread.h>

#include <atomic>
#include <exception>

#include "stridecheck/core/cores.hpp"

namespace stridecheck::cpu {
namespace {

/// Each thread owns a fixed share, so that it meets the data that it cached last time. A long share
/// is cut into pieces that others may take, so that a thread which loses its core holds nobody up.
constexpr Index piece_cost_in_wakeups = 32;
constexpr Index most_pieces_per_share = 64;
constexpr int most_shares = 256;

/// In a child, libgomp would wait for ever for threads that the fork did not copy. So they are ended
/// first, and each process starts new ones when it needs them.
[[maybe_unused]] const int fork_handler =
    pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);

int default_threads() {
  static const int quota = cpu_quota().value_or(most_shares);
  return std::min(omp_get_max_threads(), quota);
}

}  // namespace

int threads_for(Index cost_bytes, const Options& options) {
  if (options.threads == 1 || cost_bytes < 2 * options.tuning.bytes_per_thread) return 1;
  const int most = options.threads > 0 ? options.threads : default_threads();
  return static_cast<int>(std::min<Index>(most, cost_bytes / options.tuning.bytes_per_thread));
}

void parallel_for(Index count, Index cost_bytes, const Options& options,
                  FunctionRef<void(Index, Index)> work) {
  const Index shares = std::min<Index>({threads_for(cost_bytes, options), count, most_shares});
  if (shares <= 1) {
    work(0, count);
    return;
  }
  const Index by_cost = cost_bytes / (options.tuning.bytes_per_thread * piece_cost_in_wakeups * shares);
  const Index per_share = std::clamp<Index>(std::min(by_cost, count / shares), 1, most_pieces_per_share);
  const Index pieces = per_share * shares;
  std::array<std::atomic<std::int16_t>, most_shares> taken{};
  std::atomic_flag failed;
  std::exception_ptr failure;
// By value, since each cache line that a thread reads from this one's stack is a miss.
#pragma omp parallel num_threads(shares) firstprivate(count, shares, per_share, pieces, work)
  try {
    const auto start_of = [&](Index piece) {
      return count / pieces * piece + count % pieces * piece / pieces;
    };
    const Index own = omp_get_thread_num();
    if (per_share == 1) {
      // OpenMP may give fewer threads than were asked for.
      for (Index share = own; share < shares; share += omp_get_num_threads())
        work(start_of(share), start_of(share + 1));
    }
    for (Index turn = 0; turn < shares && per_share > 1; ++turn) {
      const Index share = (own + turn) % shares;
      for (Index piece = taken[share]++; piece < per_share; piece = taken[share]++) {
        work(start_of(share * per_share + piece), start_of(share * per_share + piece + 1));
      }
    }
  } catch (...) {
    if (!failed.test_and_set()) failure = std::current_exception();
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace stridecheck::cpu
