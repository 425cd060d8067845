#pragma once

#include <atomic>
#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/channel.h"
#include "base/fork.h"
#include "base/process.h"
#include "base/shared_memory.h"
#include "base/thread.h"
#include "ferrule/provider.h"
#include "provider/isolation/protocol.h"

namespace ferrule::isolation {

/// Memory that both processes have mapped.
struct SharedBlock {
  SharedMemory memory;
  Word address = 0;  ///< In the helper.
};

/// A message from the helper, which may be anything.
class Inbox {
 public:
  /// Waits for the next message. False if the other end is gone.
  bool receive(const Channel& channel);

  /// Whether it is long enough to be a note. If not, `note` and `text` mean nothing.
  bool is_whole() const { return size_ >= sizeof(Note); }
  const Note& note() const { return content_.note; }
  const char* text() const { return content_.text.data(); }

 private:
  struct {
    Note note;
    std::array<char, kLongestText + 1> text;
  } content_{};
  size_t size_ = 0;
};

/// What one call at a time needs to talk to the helper.
struct Lane {
  Word id = 0;
  Word serial = 0;
  Channel channel;
  SharedBlock staging;  ///< Empty until it is needed.
  Inbox inbox;
};

/// The process in which a provider is isolated, from its start to its end.
class Helper {
 public:
  /// `timeout` is the most nanoseconds that one call may take.
  Helper(const ferrule_host& host, const std::string& library, int64_t timeout);
  Helper(const Helper&) = delete;
  Helper& operator=(const Helper&) = delete;
  ~Helper();

  int64_t timeout() const { return timeout_; }

  /// Whether it belongs to a process that this one was forked from.
  bool is_inherited() const { return generation_ != fork_generation(); }

  /// Takes the memory in which the helper records how it ends.
  void keep_status_block(SharedBlock block);

  /// Throws if the helper is gone.
  std::unique_ptr<Lane> take_lane();
  void give_back(std::unique_ptr<Lane> lane) noexcept;

  /// Asks for the lane's request to be cancelled.
  void cancel(const Lane& lane);

  /// Passes a `kLog` note on to the environment's log.
  void log(const Inbox& inbox) const;

  bool has_ended() { return process_.wait(0).has_value(); }

  /// Kills the helper. Unless an earlier one is known, `reason` completes "its helper process ..."
  /// in all later errors.
  void end(std::string_view reason) noexcept;

  /// For when the helper has stopped talking: finds out why, and throws that.
  [[noreturn]] void fail_as_ended();

 private:
  void keep(const std::vector<std::string>& arguments);
  void note_end() noexcept;

  const ferrule_host& host_;
  const int64_t timeout_;
  const uint32_t generation_ = fork_generation();
  ChildProcess process_;
  Channel orders_;

  Mutex mutex_;  // Guards the next four.
  SharedBlock status_block_;
  std::vector<std::unique_ptr<Lane>> idle_lanes_;
  Word lane_count_ = 0;
  std::optional<std::string> end_reason_;

  /// It starts the helper, which the kernel kills when this thread ends, whatever ends it.
  std::optional<Thread> keeper_;
  std::exception_ptr start_failure_;
  std::atomic<uint32_t> has_started_ = 0;
};

}  // namespace ferrule::isolation
