#pragma once

#include <cstdint>

// What a stand-in counts, and the failures that a test has asked it for.

namespace stand_in {

enum class Count {
  kCompiles,
  kAllocations,
  kPreparations,  ///< Bind groups, or graphs.
  kLaunches,      ///< Of a kernel, or of a whole graph.
  kLibraryProducts,
  kBytesUp,
  kBytesDown,
  kLiveBuffers,
  kEnd,
};

void add(Count count, int64_t amount = 1);

enum class Mishap { kNone, kOutOfMemory, kLoss, kSpoiledCapture };

/// A loss happens once, and the others until the test says otherwise.
bool is_due(Mishap mishap);

}  // namespace stand_in

extern "C" int64_t stand_in_count(int which);
extern "C" void stand_in_plan(int mishap);
