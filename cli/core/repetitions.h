#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "cli/core/stopwatch.h"

namespace ferrule::cli {

/// How often `ferrule bench` repeats what it times.
struct Repetitions {
  int64_t runs = 0;  ///< 0 for as many as `seconds` allow.
  double seconds = 2;
  int64_t warmup = -1;  ///< Negative unless it is given.

  /// What a kind of work needs when no option says.
  struct Usual {
    int64_t warmup;
    size_t fewest_runs;
  };

  /// The results of the runs that count.
  template <typename Run>
  auto repeat(Usual usual, const Run& run) const {
    constexpr size_t kMostRuns = 1'000'000;
    for (int64_t left = warmup >= 0 ? warmup : usual.warmup; left > 0; --left) {
      run();
    }
    const size_t fewest = runs > 0 ? runs : usual.fewest_runs;
    const size_t most = runs > 0 ? runs : kMostRuns;
    std::vector<decltype(run())> results;
    const Stopwatch stopwatch;
    while (results.size() < fewest || (results.size() < most && stopwatch.seconds() < seconds)) {
      results.push_back(run());
    }
    return results;
  }
};

}  // namespace ferrule::cli
