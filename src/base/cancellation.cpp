#include "base/cancellation.h"

#include <utility>

#include "base/error.h"
#include "base/memory_account.h"
#include "base/system.h"

namespace ferrule {
namespace {

thread_local constinit const Cancellation* current_cancellation = nullptr;

}  // namespace

Cancellation::Scope::Scope(const Cancellation* cancellation)
    : previous_(std::exchange(current_cancellation, cancellation)) {}

Cancellation::Scope::~Scope() {
  current_cancellation = previous_;
}

const Cancellation* Cancellation::current() {
  return current_cancellation;
}

void check_cancelled() {
  if (const Cancellation* cancellation = current_cancellation) {
    cancellation->check();
  }
}

Cancellation::Cancellation(const char* work, const Cancellation* flag, const Limits& limits)
    : work_(work),
      flag_(flag),
      limits_(limits),
      begin_(now_nanoseconds()),
      owner_(std::this_thread::get_id()),
      next_poll_(begin_ + kPollInterval) {}

Cancellation::Reason Cancellation::reason() const {
  if (const Reason known = reason_.load(std::memory_order_relaxed); known != Reason::kNone) {
    return known;
  }
  if (flag_ != nullptr && flag_->requested()) {
    return Reason::kRequest;
  }
  if (limits_.timeout == 0 && limits_.interrupted == nullptr) {
    return Reason::kNone;
  }
  const int64_t now = coarse_nanoseconds();
  if (limits_.timeout > 0 && now - begin_ + limits_.waited >= limits_.timeout) {
    return Reason::kDeadline;
  }
  if (limits_.interrupted != nullptr && std::this_thread::get_id() == owner_ && now >= next_poll_) {
    // What the host does meanwhile is no part of this work.
    const Scope unrelated(nullptr);
    const ChargeTo nobody(Payer{});
    if (limits_.interrupted(limits_.user)) {
      reason_.store(Reason::kInterrupt, std::memory_order_relaxed);
      return Reason::kInterrupt;
    }
    next_poll_ = coarse_nanoseconds() + kPollInterval;
  }
  return Reason::kNone;
}

void Cancellation::check() const {
  switch (reason()) {
    case Reason::kNone: return;
    case Reason::kRequest: fail(ErrorCode::kCancelled, "the {} was cancelled", work_);
    case Reason::kInterrupt: fail(ErrorCode::kCancelled, "the {} was interrupted", work_);
    case Reason::kDeadline:
      fail(ErrorCode::kCancelled, "the {} passed its deadline of {} s", work_,
           static_cast<double>(limits_.timeout) / 1e9);
  }
}

}  // namespace ferrule
