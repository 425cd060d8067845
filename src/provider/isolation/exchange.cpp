#include "provider/isolation/exchange.h"

#include <limits>
#include <utility>

#include "base/error.h"
#include "base/exit_guard.h"
#include "base/system.h"

namespace ferrule::isolation {
namespace {

/// Only the pages that are touched take memory.
constexpr size_t kStagingBytes = 4 << 20;
constexpr size_t kMostTexts = 1024;

/// How often a call that waits looks at its deadlines.
constexpr int kTickMilliseconds = 10;

/// How long a provider has to heed a cancellation, in nanoseconds.
constexpr int64_t kGrace = 1'000'000'000;

double in_seconds(int64_t nanoseconds) {
  return static_cast<double>(nanoseconds) / 1e9;
}

/// Whether this thread does, so that the one that stands in for it can.
bool flushes_denormals() {
  const volatile float smallest = std::numeric_limits<float>::min();
  return smallest / 2 == 0;
}

/// Empty if the caller has not given up.
std::string cancellation_of(const Team& team) {
  try {
    team.check_cancelled();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace

Exchange::Exchange(Helper& helper, ferrule_call& call)
    : helper_(helper), call_(call), lane_(helper.take_lane()) {}

Exchange::~Exchange() {
  if (is_waiting_) {  // The provider may be using buffers that the caller is about to reuse.
    helper_.end("was killed, because the host gave up in the middle of a call");
  }
  helper_.give_back(std::move(lane_));
}

Words Exchange::ask(Operation operation, const Words& arguments, const Descriptor* attached) {
  const Request request{operation, ++lane_->serial, static_cast<Word>(call_.team.size()),
                        flushes_denormals() ? 1U : 0U, arguments};
  texts_.clear();
  cancellation_.clear();
  if (!lane_->channel.send_at_once(bytes_in(request), attached)) {
    helper_.fail_as_ended();
  }
  is_waiting_ = true;
  const int64_t begin = now_nanoseconds();
  while (is_waiting_) {
    await_note(begin);
    take_note();
  }
  const Note& done = lane_->inbox.note();
  if (done.number != FERRULE_OK) {
    const bool is_known = done.number <= FERRULE_DEVICE_LOST;
    throw_error(is_known ? static_cast<ErrorCode>(done.number) : ErrorCode::kFailed,
                lane_->inbox.text());
  }
  return done.results;
}

/// Returns with a message in the inbox. One that ends the call is taken even if it is late, since
/// it may be this process that was held up.
void Exchange::await_note(int64_t begin) {
  while (true) {
    const bool has_message = lane_->channel.is_ready(kTickMilliseconds);
    if (has_message ? !lane_->inbox.receive(lane_->channel) : helper_.has_ended()) {
      helper_.fail_as_ended();
    }
    if (has_message && lane_->inbox.note().kind == Note::Kind::kDone) {
      return;
    }
    const int64_t now = now_nanoseconds();
    if (is_exiting()) {
      reject("was still at work as the process exited");
    }
    if (now - begin >= helper_.timeout()) {
      reject(text("passed the deadline of {} s that isolate_timeout sets",
                  in_seconds(helper_.timeout())));
    }
    if (cancellation_.empty()) {
      cancellation_ = cancellation_of(call_.team);
      cancelled_at_ = now_nanoseconds();
      if (!cancellation_.empty()) {
        helper_.cancel(*lane_);
      }
    } else if (now - cancelled_at_ >= kGrace) {
      reject(text("was still at work {} s after {}", in_seconds(kGrace), cancellation_));
    }
    if (has_message) {
      return;
    }
  }
}

void Exchange::take_note() {
  const Inbox& inbox = lane_->inbox;
  const Note& note = inbox.note();
  if (!inbox.is_whole() || note.serial != lane_->serial) {
    reject("sent a malformed message");
  }
  if (note.kind == Note::Kind::kDone) {
    is_waiting_ = false;
  } else if (note.kind == Note::Kind::kLog) {
    helper_.log(inbox);
  } else if (note.kind == Note::Kind::kDecline && note.number < call_.refusals.size()) {
    call_.refusals[note.number] = inbox.text();
  } else if (note.kind == Note::Kind::kText && texts_.size() < kMostTexts) {
    texts_.emplace_back(inbox.text());
  } else {
    reject("sent a malformed message");
  }
}

void Exchange::reject(std::string_view what) {
  helper_.end(text("{}, and was killed", what));
  helper_.fail_as_ended();
}

SharedBlock Exchange::share(size_t bytes) {
  const Descriptor memory = SharedMemory::create(bytes);
  SharedBlock block{SharedMemory(memory, bytes)};
  block.address = ask(Operation::kShare, {bytes}, &memory)[0];
  if (block.address == 0) {
    reject("sent a malformed message");
  }
  return block;
}

const SharedBlock& Exchange::staging() {
  if (lane_->staging.address == 0) {
    lane_->staging = share(kStagingBytes);
  }
  return lane_->staging;
}

Words Exchange::ask_packed(Operation operation, FunctionRef<Words(Packer&)> pack) {
  Packer staged({staging().memory.data(), kStagingBytes}, staging().address);
  if (const Words arguments = pack(staged); staged.size() <= kStagingBytes) {
    return ask(operation, arguments);
  }
  const SharedBlock block = share(staged.size());
  Packer whole({block.memory.data(), block.memory.size()}, block.address);
  Words results{};
  try {
    results = ask(operation, pack(whole));
  } catch (const Error& error) {
    if (!is_waiting_ && error.code() != ErrorCode::kDeviceLost) {
      ask(Operation::kUnshare, {block.address});
    }
    throw;
  }
  std::vector<std::string> texts = std::move(texts_);
  ask(Operation::kUnshare, {block.address});
  texts_ = std::move(texts);
  return results;
}

}  // namespace ferrule::isolation
