#include "base/cores.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

namespace ferrule {
namespace {

using Files = std::map<std::string, std::string>;

/// The quota in a made-up tree of /proc and /sys, in the formats of cgroups(7) and proc(5).
std::optional<size_t> quota_in(const std::string& groups, const std::string& mounts, Files files) {
  std::string root = std::filesystem::temp_directory_path() / "ferrule-cgroup-XXXXXX";
  EXPECT_NE(mkdtemp(root.data()), nullptr);
  files["/proc/self/cgroup"] = groups;
  files["/proc/self/mountinfo"] =
      "22 1 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw\n" + mounts;
  for (const auto& [name, contents] : files) {
    std::filesystem::create_directories(std::filesystem::path(root + name).parent_path());
    std::ofstream(root + name) << contents << "\n";
  }
  const std::optional<size_t> quota = quota_cores(root);
  std::filesystem::remove_all(root);
  return quota;
}

constexpr const char* kVersion2Mount =
    "30 22 0:26 / /cg rw shared:4 - cgroup2 cgroup2 rw,nsdelegate";

TEST(Quota, OfVersion2IsRoundedUp) {
  const auto quota = [](const char* setting) {
    return quota_in("0::/", kVersion2Mount, {{"/cg/cpu.max", setting}});
  };
  EXPECT_EQ(quota("200000 100000"), 2);
  EXPECT_EQ(quota("250000 100000"), 3);
  EXPECT_EQ(quota("1000 100000"), 1);
  for (const char* none : {"max 100000", "", "100000", "100000 0", "nonsense"}) {
    EXPECT_EQ(quota(none), std::nullopt) << none;
  }
}

TEST(Quota, IsTheLeastOfTheAncestors) {
  EXPECT_EQ(quota_in("0::/pods/pod:1/box", kVersion2Mount,
                     {{"/cg/pods/cpu.max", "800000 100000"},
                      {"/cg/pods/pod:1/cpu.max", "150000 50000"},
                      {"/cg/pods/pod:1/box/cpu.max", "max 100000"},
                      {"/cg/pods/other/cpu.max", "100000 100000"}}),
            3);
}

TEST(Quota, OfVersion1ComesFromTheHierarchyThatHasCpu) {
  EXPECT_EQ(quota_in("5:cpuset:/other\n4:cpu,cpuacct:/a/b\n0::/",
                     "31 22 0:27 / /cg/set rw - cgroup cgroup rw,cpuset\n"
                     "32 22 0:28 / /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                     "33 22 0:29 / /cg/unified rw - cgroup2 cgroup2 rw",
                     {{"/cg/set/cpu.cfs_quota_us", "100000"},
                      {"/cg/set/cpu.cfs_period_us", "100000"},
                      {"/cg/cpu/a/cpu.cfs_quota_us", "400000"},
                      {"/cg/cpu/a/cpu.cfs_period_us", "100000"},
                      {"/cg/cpu/a/b/cpu.cfs_quota_us", "-1"},
                      {"/cg/cpu/a/b/cpu.cfs_period_us", "100000"}}),
            4);
}

TEST(Quota, IsFoundWhereAContainerMountsOnlyItsOwnGroup) {
  const std::string mount = R"(32 22 0:28 /docker/c1 /my\040cg ro master:9 - cgroup cgroup rw,cpu)";
  const Files files = {{"/my cg/cpu.cfs_quota_us", "200000"},
                       {"/my cg/cpu.cfs_period_us", "100000"}};
  EXPECT_EQ(quota_in("4:cpu:/docker/c1", mount, files), 2);
  EXPECT_EQ(quota_in("4:cpu:/docker/c1/inner", mount, files), 2);
  EXPECT_EQ(quota_in("4:cpu:/docker/c10", mount, files), std::nullopt);
}

TEST(Quota, IsNoneWithoutControlGroups) {
  EXPECT_EQ(quota_in("", "", {}), std::nullopt);
  EXPECT_EQ(quota_in("", kVersion2Mount, {{"/cg/cpu.max", "1 1"}}), std::nullopt);
  EXPECT_EQ(quota_cores("/no/such/root"), std::nullopt);
}

}  // namespace
}  // namespace ferrule
