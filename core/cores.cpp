#include "stridecheck/core/cores.hpp"

#include <sched.h>

#include <fstream>

#include "stridecheck/core/dims.hpp"

namespace stridecheck {
namespace {

/// By the files of version 2, or else of version 1. They say "max" or -1 for none.
std::optional<int> quota_of(const std::filesystem::path& group) {
  Index time = 0;
  Index period = 0;
  if (!(std::ifstream(group / "cpu.max") >> time >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> time;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (time <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<Index>(divide_up(time, period), CPU_SETSIZE));
}

}  // namespace

std::optional<int> cpu_quota(const std::filesystem::path& membership, const std::filesystem::path& root) {
  std::optional<int> least;
  std::ifstream lines(membership);
  for (std::string line; std::getline(lines, line);) {
    // number:controllers:path, with no controllers in version 2
    const std::size_t first = line.find(':') + 1;
    const std::size_t last = line.find(':', first);
    const std::string controllers = line.substr(first, last - first);
    if (!controllers.empty() && (',' + controllers + ',').find(",cpu,") == std::string::npos) continue;
    for (auto group = std::filesystem::path(line.substr(last + 1)).relative_path();;
         group = group.parent_path()) {
      if (const auto quota = quota_of(root / controllers / group))
        least = std::min(*quota, least.value_or(*quota));
      if (group.empty()) break;
    }
  }
  return least;
}

int usable_cores() {
  static const int quota = cpu_quota().value_or(CPU_SETSIZE);
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::min(CPU_COUNT(&cores), quota) : 1;
}

}  // namespace stridecheck
