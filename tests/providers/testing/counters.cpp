#include "counters.h"

#include <array>
#include <atomic>

namespace testing_provider {
namespace {

constexpr std::array kCounterNames = {
    "opens",          "claims",        "compiles",    "binds",        "runs",
    "captures",       "replays",       "allocations", "uploads",      "downloads",
    "copies",         "bytes_up",      "bytes_down",  "live_devices", "live_executables",
    "live_instances", "live_captures", "live_buffers"};
static_assert(kCounterNames.size() == static_cast<size_t>(Counter::kEnd));

std::array<std::atomic<int64_t>, kCounterNames.size()> counts;

}  // namespace

int64_t count(Counter counter, int64_t amount) {
  return counts[static_cast<size_t>(counter)] += amount;
}

}  // namespace testing_provider

const char* ferrule_testing_counter(size_t index, int64_t* value) {
  if (index >= testing_provider::counts.size()) {
    return nullptr;
  }
  *value = testing_provider::counts[index];
  return testing_provider::kCounterNames[index];
}
