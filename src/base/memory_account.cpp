#include "base/memory_account.h"

#include "base/error.h"

namespace ferrule {
namespace {

thread_local constinit Payer current_payer;

}  // namespace

bool MemoryAccount::try_add(size_t bytes) {
  size_t total = total_.load();
  do {
    if (limit_ > 0 && bytes > limit_ - total) {
      return false;
    }
  } while (!total_.compare_exchange_weak(total, total + bytes));
  size_t peak = peak_.load();
  while (peak < total + bytes && !peak_.compare_exchange_weak(peak, total + bytes)) {}
  return true;
}

void MemoryAccount::add(MemoryUse use, size_t bytes) {
  if (!try_add(bytes)) {
    reclaim_();
    if (!try_add(bytes)) {
      fail(ErrorCode::kOutOfMemory,
           "{} more bytes would pass the environment's memory limit of {}, of which {} are in use",
           bytes, limit_, total_.load());
    }
  }
  bytes_[static_cast<size_t>(use)] += bytes;
}

void MemoryAccount::remove(MemoryUse use, size_t bytes) {
  bytes_[static_cast<size_t>(use)] -= bytes;
  total_ -= bytes;
}

ChargeTo::ChargeTo(Payer payer) : previous_(std::exchange(current_payer, payer)) {}

ChargeTo::~ChargeTo() {
  current_payer = previous_;
}

Payer ChargeTo::current() {
  return current_payer;
}

Charge::Charge(size_t bytes) : use_(current_payer.use), bytes_(bytes) {
  if (MemoryAccount* account = current_payer.account) {
    account->add(use_, bytes);
    account_ = account->shared_from_this();
  }
}

Charge::~Charge() {
  if (account_ != nullptr) {
    account_->remove(use_, bytes_);
  }
}

}  // namespace ferrule
