#include "audio/silence.h"

#include <algorithm>

namespace ferrule {
namespace {

constexpr double kInaudiblePower = 1e-6;
constexpr double kLoudestBackground = 1e-3;

/// The power of a tick of steady noise stays under this many times that of the quietest tenth.
constexpr double kNoiseSpread = 3;

/// Speech fades in and out below any threshold.
constexpr int64_t kMarginTicks = kTicksInSecond / 5;

constexpr int64_t kLongestClick = 4;
constexpr int64_t kShortestPause = 3 * kTicksInSecond;

/// The most that the background may have, given the power of each tick.
double background_of(std::vector<double> powers) {
  const auto quiet = powers.begin() + std::ssize(powers) / 10;
  std::ranges::nth_element(powers, quiet);
  return std::min(kNoiseSpread * *quiet, kLoudestBackground);
}

}  // namespace

Silences::Silences(std::span<const float> samples) {
  // A rumble can hide speech in the samples, and a hiss in their differences, but not in both.
  std::vector<double> powers;
  std::vector<double> treble_powers;
  for (size_t first = 0; first < samples.size(); first += kTickSamples) {
    const size_t count = std::min<size_t>(kTickSamples, samples.size() - first);
    double sum = 0;
    double squares = 0;
    double treble = 0;
    double before = samples[first];
    for (const double sample : samples.subspan(first, count)) {
      sum += sample;
      squares += sample * sample;
      treble += (sample - before) * (sample - before);
      before = sample;
    }
    powers.push_back((squares - sum * sum / count) / count);
    treble_powers.push_back(treble / count);
  }
  if (powers.empty()) {
    return;
  }
  const double background = background_of(powers);
  const double treble_background = background_of(treble_powers);
  for (size_t tick = 0; tick < powers.size(); ++tick) {
    is_silent_.push_back(powers[tick] < kInaudiblePower ||
                         (powers[tick] < background && treble_powers[tick] < treble_background));
  }
  for (const TimeSpan sound : sounds(kTicksInSecond / 2)) {
    if (sound.end - sound.begin <= kLongestClick) {
      std::fill(is_silent_.begin() + sound.begin, is_silent_.begin() + sound.end, true);
    }
  }
}

std::vector<TimeSpan> Silences::sounds(int64_t gap) const {
  std::vector<TimeSpan> found;
  for (int64_t tick = 0; tick < std::ssize(is_silent_); ++tick) {
    if (is_silent_[tick]) {
      continue;
    }
    if (found.empty() || tick - found.back().end >= gap) {
      found.push_back({tick, tick});
    }
    found.back().end = tick + 1;
  }
  return found;
}

std::optional<int64_t> Silences::first_pause() const {
  const std::vector<TimeSpan> found = sounds(kShortestPause);
  return found.size() > 1 ? std::optional(found[0].end + kMarginTicks) : std::nullopt;
}

bool Silences::cover(TimeSpan span) const {
  while (span.begin < span.end && is_silent(span.begin)) {
    ++span.begin;
  }
  return span.begin >= span.end;
}

TimeSpan Silences::trim(TimeSpan span) const {
  if (cover(span)) {
    return {span.begin, span.end - span.begin > kTicksInSecond ? span.begin : span.end};
  }
  TimeSpan sound = span;
  while (is_silent(sound.begin)) {
    ++sound.begin;
  }
  while (is_silent(sound.end - 1)) {
    --sound.end;
  }
  return {sound.begin - span.begin > kTicksInSecond ? sound.begin - kMarginTicks : span.begin,
          span.end - sound.end > kTicksInSecond ? sound.end + kMarginTicks : span.end};
}

}  // namespace ferrule
