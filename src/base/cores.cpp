#include "base/cores.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <vector>

#include "base/ascii.h"
#include "base/error.h"
#include "base/file.h"

namespace ferrule {
namespace {

cpu_set_t cpu_set_of(std::span<const int> cpus) {
  cpu_set_t set;
  CPU_ZERO(&set);
  for (const int cpu : cpus) {
    CPU_SET(cpu, &set);
  }
  return set;
}

bool lists_cpu(std::string_view controllers) {
  return std::ranges::count(split(controllers, ","), "cpu") > 0;
}

/// In mountinfo, a space or a backslash in a path is a backslash and three octal digits.
std::string unescape_mount_path(std::string_view escaped) {
  std::string path(escaped);
  for (size_t at = 0; at + 3 < path.size(); ++at) {
    if (path[at] == '\\') {
      const int code = (path[at + 1] - '0') * 64 + (path[at + 2] - '0') * 8 + (path[at + 3] - '0');
      path.replace(at, 4, 1, static_cast<char>(code));
    }
  }
  return path;
}

/// The process's group in the version 2 hierarchy, or in the version 1 hierarchy that has "cpu".
std::optional<std::string> own_group(const std::string& root, bool is_version_2) {
  std::ifstream groups(root + "/proc/self/cgroup");
  std::string number;
  std::string controllers;
  std::string path;
  while (std::getline(groups, number, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    if (is_version_2 ? number == "0" : lists_cpu(controllers)) {
      return path;
    }
  }
  return std::nullopt;
}

/// A group without a quota has "max" or -1 for it, or no such file.
std::optional<size_t> quota_of_group(const std::string& folder, bool is_version_2) {
  int64_t quota = 0;
  int64_t period = 0;
  if (is_version_2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? std::optional<size_t>((quota - 1) / period + 1) : std::nullopt;
}

/// The folders of `group` and its ancestors, where the hierarchy from `top` down is at `mount`.
std::vector<std::string> group_folders(const std::string& group, const std::string& top,
                                       const std::string& mount) {
  if ((group != top && !is_below(group, top)) || group.starts_with("/..")) {
    return {};
  }
  std::vector<std::string> folders = {mount};
  for (const std::string_view name : split(std::string_view(group).substr(top.size()), "/")) {
    if (!name.empty()) {
      folders.push_back(text("{}/{}", folders.back(), name));
    }
  }
  return folders;
}

}  // namespace

size_t affinity_cores() {
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof(cores), &cores) == 0) {
    return CPU_COUNT(&cores);
  }
  return std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L);
}

std::optional<size_t> quota_cores(const std::string& root) {
  std::optional<size_t> least;
  std::ifstream mounts(root + "/proc/self/mountinfo");
  for (std::string line; std::getline(mounts, line);) {
    // ID PARENT DEVICE TOP MOUNT OPTIONS [TAG...] - TYPE SOURCE CONTROLLERS
    const std::vector<std::string_view> fields = split(line, " ");
    if (fields.size() < 10) {
      continue;
    }
    const std::string_view type = fields[fields.size() - 3];
    const bool is_version_2 = type == "cgroup2";
    if (!is_version_2 && (type != "cgroup" || !lists_cpu(fields.back()))) {
      continue;
    }
    for (const std::string& folder :
         group_folders(own_group(root, is_version_2).value_or(""), unescape_mount_path(fields[3]),
                       root + unescape_mount_path(fields[4]))) {
      if (const std::optional<size_t> quota = quota_of_group(folder, is_version_2)) {
        least = std::min(*quota, least.value_or(*quota));
      }
    }
  }
  return least;
}

void check_cpus(std::span<const int> cpus) {
  if (cpus.empty()) {
    return;
  }
  for (const int cpu : cpus) {
    require(cpu >= 0 && cpu < CPU_SETSIZE, "there is no CPU {}", cpu);
  }
  // The thread's own mask may be narrower than what the system allows, so the only way is to try.
  const cpu_set_t wanted = cpu_set_of(cpus);
  cpu_set_t before;
  cpu_set_t granted = cpu_set_of({});
  if (sched_getaffinity(0, sizeof(before), &before) == 0 &&
      sched_setaffinity(0, sizeof(wanted), &wanted) == 0) {
    sched_getaffinity(0, sizeof(granted), &granted);
    sched_setaffinity(0, sizeof(before), &before);
  }
  for (const int cpu : cpus) {
    require(CPU_ISSET(cpu, &granted), "there is no CPU {} that this process may use", cpu);
  }
}

void keep_to_cpus(std::span<const int> cpus) {
  const cpu_set_t set = cpu_set_of(cpus);
  sched_setaffinity(0, sizeof(set), &set);
}

}  // namespace ferrule
