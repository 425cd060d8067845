#include "provider/isolation/helper.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/error.h"
#include "base/shared_library.h"
#include "base/system.h"

namespace ferrule::isolation {
namespace {

/// On a keeper's thread, until a log callback there releases the device, as a collector may.
thread_local const Helper* kept_helper = nullptr;

}  // namespace

bool Inbox::receive(const Channel& channel) {
  size_ = channel.receive(
      std::as_writable_bytes(std::span(&content_, 1)).first(sizeof(Note) + kLongestText));
  content_.text[is_whole() ? size_ - sizeof(Note) : 0] = '\0';
  return size_ > 0;
}

Helper::Helper(const ferrule_host& host, const std::string& library, int64_t timeout)
    : host_(host), timeout_(timeout) {
  std::vector<std::string> arguments = {text("{}/{}", own_library_folder(), kProgram), kProtocol,
                                        library, std::to_string(host.threads)};
  keeper_.emplace(ThreadFactory(), [this, arguments = std::move(arguments)] { keep(arguments); });
  while (has_started_.load() == 0) {
    sleep_while_equal(has_started_, 0);
  }
  if (start_failure_) {
    keeper_->join();
    std::rethrow_exception(start_failure_);
  }
}

Helper::~Helper() {
  if (!is_inherited()) {
    process_.kill();
    orders_.shut_down();
    keeper_->join();
  }
  if (kept_helper == this) {
    kept_helper = nullptr;
  }
}

void Helper::keep(const std::vector<std::string>& arguments) {
  std::unique_ptr<Inbox> inbox;
  try {
    inbox = std::make_unique<Inbox>();
    const DelayFork whole;  // A child that held the helper's end would hide its going.
    auto [near, far] = Channel::make_pair();
    process_.start(arguments, far.descriptor());
    orders_ = std::move(near);
  } catch (...) {
    start_failure_ = std::current_exception();
  }
  has_started_.store(1);
  wake_sleepers(has_started_, 1);
  if (start_failure_) {
    return;
  }
  kept_helper = this;
  while (inbox->receive(orders_)) {
    if (inbox->is_whole() && inbox->note().kind == Note::Kind::kLog) {
      log(*inbox);
      if (kept_helper == nullptr) {
        return;
      }
    } else {
      end("sent a malformed message, and was killed");
    }
  }
  note_end();
}

void Helper::keep_status_block(SharedBlock block) {
  const std::lock_guard lock(mutex_);
  status_block_ = std::move(block);
}

std::unique_ptr<Lane> Helper::take_lane() {
  if (is_inherited()) {
    fail(ErrorCode::kDeviceLost, "its helper process belongs to the parent of this process");
  }
  std::unique_ptr<Lane> lane;
  {
    const std::lock_guard lock(mutex_);
    if (end_reason_) {
      fail(ErrorCode::kDeviceLost, "its helper process {}", *end_reason_);
    }
    if (!idle_lanes_.empty()) {
      lane = std::move(idle_lanes_.back());
      idle_lanes_.pop_back();
      return lane;
    }
    lane = std::make_unique<Lane>();
    idle_lanes_.reserve(lane_count_ + 1);  // So that giving it back cannot fail.
    lane->id = lane_count_++;
    auto [near, far] = Channel::make_pair();
    lane->channel = std::move(near);
    if (orders_.send_at_once(bytes_in(Order{Order::Kind::kAddLane, lane->id}), &far.descriptor())) {
      return lane;
    }
  }
  fail_as_ended();
}

void Helper::give_back(std::unique_ptr<Lane> lane) noexcept {
  const std::lock_guard lock(mutex_);
  idle_lanes_.push_back(std::move(lane));
}

void Helper::cancel(const Lane& lane) {
  if (!orders_.send_at_once(bytes_in(Order{Order::Kind::kCancel, lane.id, lane.serial}))) {
    fail_as_ended();
  }
}

void Helper::log(const Inbox& inbox) const {
  const Word level = std::min<Word>(inbox.note().number, FERRULE_LOG_ERROR);
  host_.write_log(host_.log, static_cast<ferrule_log_level>(level), inbox.text());
}

void Helper::end(std::string_view reason) noexcept {
  if (is_inherited()) {
    return;
  }
  {
    const std::lock_guard lock(mutex_);
    if (!end_reason_) {
      try {
        end_reason_.emplace(reason);
      } catch (const std::bad_alloc&) {
        end_reason_.emplace("ended");
      }
    }
  }
  process_.kill();
}

void Helper::note_end() noexcept {
  // A process closes its descriptors a little before it can be waited for.
  constexpr int64_t kPatience = 2'000'000'000;
  std::optional<int> status = process_.wait(kPatience);
  if (!status) {
    end("stopped talking, and was killed");
    return;
  }
  if (const std::lock_guard lock(mutex_); status == kUnknownStatus && status_block_.address != 0) {
    status = reinterpret_cast<const std::atomic<int>*>(status_block_.memory.data())->load();
  }
  try {
    end(status != kUnknownStatus
            ? describe_status(*status)
            : "ended, but this process ignores SIGCHLD or took its status, so how is not known");
  } catch (const std::bad_alloc&) {
    end("ended");
  }
}

void Helper::fail_as_ended() {
  note_end();
  const std::lock_guard lock(mutex_);
  fail(ErrorCode::kDeviceLost, "its helper process {}", end_reason_.value_or("ended"));
}

}  // namespace ferrule::isolation
