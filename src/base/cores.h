#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

// Which processors the process may use, and how much of them.

namespace ferrule {

/// The CPUs in the calling thread's affinity mask.
size_t affinity_cores();

/// How many CPUs' worth of time the process's control groups allow, rounded up: the least over
/// versions 1 and 2 and all visible ancestors. /proc and the mounts are looked for below `root`.
std::optional<size_t> quota_cores(const std::string& root = "");

/// Throws unless a thread of this process could run on each of `cpus`.
void check_cpus(std::span<const int> cpus);

/// Keeps the calling thread to `cpus`, which `check_cpus` has accepted.
void keep_to_cpus(std::span<const int> cpus);

}  // namespace ferrule
