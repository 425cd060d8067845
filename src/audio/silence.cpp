#include "audio/silence.h"

#include <algorithm>

namespace ferrule {
namespace {

constexpr double kSilentVariance = 1e-6;

/// Speech fades in and out below any threshold.
constexpr int64_t kMarginTicks = kTicksInSecond / 5;

}  // namespace

Silences::Silences(std::span<const float> samples) {
  for (size_t first = 0; first < samples.size(); first += kTickSamples) {
    const size_t count = std::min<size_t>(kTickSamples, samples.size() - first);
    double sum = 0;
    double squares = 0;
    for (const double sample : samples.subspan(first, count)) {
      sum += sample;
      squares += sample * sample;
    }
    is_silent_.push_back(squares - sum * sum / count < kSilentVariance * count);
  }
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
