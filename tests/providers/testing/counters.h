#pragma once

#include <cstddef>
#include <cstdint>

#include "ferrule/ferrule.h"

// What the provider has done, over all its devices. Each copy of the library counts for itself.

namespace testing_provider {

enum class Counter {
  kOpens,
  kClaims,
  kCompiles,
  kBinds,
  kRuns,
  kCaptures,
  kReplays,
  kAllocations,
  kUploads,
  kDownloads,
  kCopies,
  kBytesUp,
  kBytesDown,
  kLiveDevices,
  kLiveExecutables,
  kLiveInstances,
  kLiveCaptures,
  kLiveBuffers,
  kEnd
};

/// Returns the new count.
int64_t count(Counter counter, int64_t amount = 1);

/// Counts the object that it is a member of for as long as that lives.
template <Counter counter>
struct Live {
  Live() { count(counter); }
  Live(const Live&) = delete;
  Live& operator=(const Live&) = delete;
  ~Live() { count(counter, -1); }
};

}  // namespace testing_provider

/// The name of the counter at `index`, with its count in `value`. Null past the last.
extern "C" FERRULE_API const char* ferrule_testing_counter(size_t index, int64_t* value);
