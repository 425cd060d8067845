#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "audio/mel.h"

namespace ferrule {

/// Times count in ticks of 20 ms, as Whisper's timestamps and its encoder's positions do.
inline constexpr int64_t kTickSamples = 2 * MelSpectrogram::kHop;
inline constexpr int64_t kTicksInSecond = kSampleRate / kTickSamples;

struct TimeSpan {
  int64_t begin = 0;
  int64_t end = 0;
};

/// Where some samples are silent: below -60 dBFS, or hardly above their own steady background, if
/// that is below -30 dBFS. So is a lone click, and all that comes after them.
class Silences {
 public:
  explicit Silences(std::span<const float> samples);

  bool cover(TimeSpan span) const;

  /// The span, less most of any silence of over a second at either end. Of one that is all such
  /// a silence, nothing is left but its beginning.
  TimeSpan trim(TimeSpan span) const;

  /// Where the first silence of several seconds begins, if there is sound before and after it.
  std::optional<int64_t> first_pause() const;

 private:
  /// The stretches of sound, in which there is no silence of `gap` ticks.
  std::vector<TimeSpan> sounds(int64_t gap) const;

  bool is_silent(int64_t tick) const { return tick >= std::ssize(is_silent_) || is_silent_[tick]; }

  std::vector<bool> is_silent_;
};

}  // namespace ferrule
