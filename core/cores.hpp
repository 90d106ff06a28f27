#pragma once

#include <filesystem>
#include <optional>

namespace stridecheck {

/// The cores that this process may run on, or fewer under a container's CPU quota.
int usable_cores();

/// The tightest quota of the control groups that `membership` lists, in cores, rounded up.
std::optional<int> cpu_quota(const std::filesystem::path& membership = "/proc/self/cgroup",
                             const std::filesystem::path& root = "/sys/fs/cgroup");

}  // namespace stridecheck
