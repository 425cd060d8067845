#include "cli/speech/progress_bar.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <string>
#include <utility>

#include "cli/core/console.h"
#include "cli/speech/transcript.h"

namespace ferrule::cli {

ProgressBar::ProgressBar(std::optional<double> total_seconds)
    : total_(total_seconds),
      is_wanted_(isatty(STDERR_FILENO) != 0 && verbosity() != Verbosity::kQuiet) {}

void ProgressBar::show(double seconds) {
  constexpr size_t kWidth = 30;
  if (!is_wanted_ || std::exchange(shown_, seconds) == seconds) {
    return;
  }
  std::string line = format_clock(seconds);
  if (total_ && *total_ > 0) {
    const double share = std::min(seconds / *total_, 1.0);
    line = fmt::format("[{:{}}] {:3.0f}% {} of {}",
                       std::string(static_cast<size_t>(share * kWidth), '='), kWidth, 100 * share,
                       line, format_clock(*total_));
  }
  std::fputs(("\r" + line).c_str(), stderr);
}

void ProgressBar::erase() {
  if (std::exchange(shown_, std::nullopt)) {
    std::fputs("\r\x1b[K", stderr);
  }
}

}  // namespace ferrule::cli
