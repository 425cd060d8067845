#include "base/logger.h"

#include <array>
#include <cstdio>
#include <mutex>

namespace ferrule {

void Logger::set_sink(Sink sink) {
  const std::lock_guard lock(mutex_);
  const DelayFork whole;
  sink_.swap(sink);
}

void Logger::write(LogLevel level, const std::string& message) const {
  static constexpr std::array kNames = {"debug", "info", "warning", "error"};
  const std::lock_guard lock(mutex_);
  if (sink_) {
    sink_(level, message);
  } else {
    std::fprintf(stderr, "ferrule: %s: %s\n", kNames[static_cast<size_t>(level)], message.c_str());
  }
}

}  // namespace ferrule
