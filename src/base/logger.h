#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "base/fork.h"
#include "base/format.h"

namespace ferrule {

/// Numbered as `ferrule_log_level`.
enum class LogLevel { kDebug, kInfo, kWarning, kError, kOff };

/// Passes messages to one sink, one at a time. Any thread may use it.
class Logger {
 public:
  using Sink = std::function<void(LogLevel, const std::string&)>;

  void set_level(LogLevel level) { level_ = level; }

  /// Replaces the sink; an empty one means standard error. Waits for a message in progress.
  void set_sink(Sink sink);

  template <typename... Args>
  void log(LogLevel level, Pattern<Args...> pattern, const Args&... args) const {
    if (level >= level_) {
      write(level, text<Args...>(pattern, args...));
    }
  }

 private:
  void write(LogLevel level, const std::string& message) const;

  std::atomic<LogLevel> level_ = LogLevel::kWarning;
  mutable LongMutex mutex_;
  Sink sink_;
};

}  // namespace ferrule
