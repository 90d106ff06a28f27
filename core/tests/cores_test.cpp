#include "stridecheck/core/cores.hpp"

#include <gtest/gtest.h>
#include <unistd.h>

#include <fstream>

namespace stridecheck {
namespace {

TEST(CpuQuota, IsTheTightestOfAGroupAndItsParents) {
  const std::filesystem::path root = testing::TempDir() + "cgroup" + std::to_string(getpid());
  const auto write = [&](const char* name, const char* text) {
    std::filesystem::create_directories((root / name).parent_path());
    std::ofstream(root / name) << text;
  };
  write("membership", "0::/pod/job\n");
  write("pod/job/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(root / "membership", root), std::nullopt);
  write("pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(cpu_quota(root / "membership", root), 3);

  write("membership", "5:cpuset:/pod\n4:cpu,cpuacct:/outside/the/container\n");
  write("cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  write("cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpu_quota(root / "membership", root), 1);
  std::filesystem::remove_all(root);
}

}  // namespace
}  // namespace stridecheck
