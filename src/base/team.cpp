#include "base/team.h"

#include <algorithm>

#include "base/cancellation.h"
#include "base/error.h"
#include "base/job.h"
#include "base/thread_pool.h"
#include "support/integers.h"

namespace ferrule {
namespace {

// In simple operations. Below the first, a chunk costs less than handing it over; above the second,
// cancellation and stealing respond slowly.
constexpr int64_t kSmallestChunk = 16 << 10;
constexpr int64_t kLargestChunk = 4 << 20;
constexpr int64_t kChunksPerThread = 4;

}  // namespace

Team::Team(ThreadPool& pool, int limit, const Cancellation* cancellation)
    : pool_(&pool),
      cancellation_(cancellation),
      size_(limit > 0 ? std::min(limit, pool.threads()) : pool.threads()) {}

Team::~Team() {
  if (job_ != nullptr) {
    pool_->give_back(*job_);
  }
}

void Team::check_cancelled() const {
  if (cancellation_ != nullptr && cancellation_->requested()) {
    fail(ErrorCode::kCancelled, "the run was cancelled");
  }
}

void Team::for_each(int64_t chunks, FunctionRef<void(int64_t, int)> body) {
  const bool parallel = size_ > 1 && chunks > 1;
  if (parallel && job_ == nullptr) {
    job_ = pool_->lease(size_);
  }
  if (!parallel || job_ == nullptr) {
    for (int64_t chunk = 0; chunk < chunks; ++chunk) {
      check_cancelled();
      body(chunk, 0);
    }
    return;
  }
  for (int64_t first = 0; first < chunks; first += Job::kMostChunks) {
    const auto checked_body = [&](int64_t chunk, int seat) {
      check_cancelled();
      body(first + chunk, seat);
    };
    pool_->run(*job_, std::min(chunks - first, Job::kMostChunks), checked_body);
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
