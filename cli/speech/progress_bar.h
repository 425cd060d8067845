#pragma once

#include <optional>

namespace ferrule::cli {

/// Shows how much of a recording is done, on standard error if that is a terminal.
class ProgressBar {
 public:
  explicit ProgressBar(std::optional<double> total_seconds);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  void show(double seconds);

  /// Call before printing anything else.
  void erase();

 private:
  std::optional<double> total_;
  bool is_wanted_;
  std::optional<double> shown_;
};

}  // namespace ferrule::cli
