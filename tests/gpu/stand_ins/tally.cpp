#include "tally.h"

#include <array>
#include <atomic>

namespace stand_in {
namespace {

std::array<std::atomic<int64_t>, static_cast<int>(Count::kEnd)> counts;
std::atomic<Mishap> planned;

}  // namespace

void add(Count count, int64_t amount) {
  counts[static_cast<int>(count)] += amount;
}

bool is_due(Mishap mishap) {
  return planned.compare_exchange_strong(mishap, mishap == Mishap::kLoss ? Mishap::kNone : mishap);
}

}  // namespace stand_in

int64_t stand_in_count(int which) {
  return stand_in::counts[which];
}

void stand_in_plan(int mishap) {
  stand_in::planned = static_cast<stand_in::Mishap>(mishap);
}
