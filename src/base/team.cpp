#include "base/team.h"

#include <algorithm>

#include "base/cancellation.h"
#include "base/crew.h"
#include "base/memory_account.h"
#include "base/thread_pool.h"
#include "support/integers.h"

namespace ferrule {
namespace {

// In simple operations. Below the first, a chunk costs less than handing it over; above the second,
// cancellation and stealing respond slowly.
constexpr int64_t kSmallestChunk = 16 << 10;
constexpr int64_t kLargestChunk = 4 << 20;
constexpr int64_t kChunksPerThread = 4;

const Cancellation* or_current(const Cancellation* cancellation) {
  return cancellation != nullptr ? cancellation : Cancellation::current();
}

}  // namespace

Team::Team(ThreadPool& pool, int limit, const Cancellation* cancellation, TeamOptions options)
    : pool_(pool.threads() > 1 ? &pool : nullptr),
      cancellation_(or_current(cancellation)),
      size_(limit > 0 ? std::min(limit, pool.threads()) : pool.threads()),
      options_(options),
      float_mode_(options.flush_denormals) {}

Team::Team(const Team& whole, int size)
    : pool_(size > 1 ? whole.pool_ : nullptr),
      cancellation_(whole.cancellation_),
      size_(std::clamp(size, 1, whole.size_)),
      is_part_(true),
      options_(whole.options_) {}

Team::~Team() {
  if (job_ != nullptr) {
    crew_->give_back(*job_, !is_part_);
  }
}

void Team::check_cancelled() const {
  if (const Cancellation* cancellation = or_current(cancellation_)) {
    cancellation->check();
  }
}

bool Team::cancelled() const {
  const Cancellation* cancellation = or_current(cancellation_);
  return cancellation != nullptr && cancellation->requested();
}

void Team::for_each(int64_t chunks, FunctionRef<void(int64_t, int)> body) {
  // A team of one leases a job too, so that the pool counts the core that it takes.
  if (chunks > 1 && pool_ != nullptr && job_ == nullptr) {
    crew_ = &pool_->crew();
    job_ = crew_->lease(size_, options_.spin, !is_part_);
  }
  if (size_ == 1 || chunks <= 1 || job_ == nullptr) {
    for (int64_t chunk = 0; chunk < chunks; ++chunk) {
      check_cancelled();
      body(chunk, 0);
    }
    return;
  }
  const Payer payer = ChargeTo::current();
  for (int64_t first = 0; first < chunks; first += Job::kMostChunks) {
    const auto checked_body = [&](int64_t chunk, int seat) {
      check_cancelled();
      const FloatMode float_mode(options_.flush_denormals);
      const ChargeTo charged(payer);
      const Cancellation::Scope scope(cancellation_);
      body(first + chunk, seat);
    };
    crew_->run(*job_, std::min(chunks - first, Job::kMostChunks), checked_body, cancellation_);
  }
}

void Team::for_range(int64_t count, int64_t cost, FunctionRef<void(int64_t, int64_t)> body) {
  if (count <= 0) {
    return;
  }
  cost = std::clamp<int64_t>(cost, 1, kLargestChunk);
  const int64_t even_share = size_ > 1 ? ceil_div(count, size_ * kChunksPerThread) : count;
  const int64_t length =
      std::clamp(even_share, ceil_div(kSmallestChunk, cost), ceil_div(kLargestChunk, cost));
  const int64_t chunks = std::max<int64_t>(count / length, 1);
  const int64_t step = ceil_div(count, chunks);
  for_each(ceil_div(count, step), [&](int64_t chunk, int /*seat*/) {
    body(chunk * step, std::min(count, (chunk + 1) * step));
  });
}

}  // namespace ferrule
