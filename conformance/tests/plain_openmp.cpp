// The functions of GCC's OpenMP that our kernels call, on plain threads. ThreadSanitizer cannot see
// libgomp's synchronisation, and would take every hand-over for a race.
#include <thread>
#include <vector>

namespace {

thread_local int own_number = 0;
thread_local int team_size = 1;

}  // namespace

extern "C" {

int omp_get_thread_num() { return own_number; }
int omp_get_num_threads() { return team_size; }
int omp_get_max_threads() { return 3; }
int omp_pause_resource_all(int /*kind*/) { return 0; }

void GOMP_parallel(void (*body)(void*), void* data, unsigned threads, unsigned /*flags*/) {
  std::vector<std::jthread> team;
  for (unsigned number = 0; number < threads; ++number) {
    team.emplace_back([=] {
      own_number = static_cast<int>(number);
      team_size = static_cast<int>(threads);
      body(data);
    });
  }
}
}
