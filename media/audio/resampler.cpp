#include "media/audio/resampler.h"

#include <fmt/core.h>
#include <soxr.h>

#include "ferrule/speech.hpp"

namespace ferrule::media {
namespace {

constexpr double kLowestRate = 1000;
constexpr double kHighestRate = 1e7;

void check_filter(soxr_error_t error) {
  if (error != nullptr) {
    throw Error(FERRULE_FAILED, fmt::format("cannot resample: {}", error));
  }
}

}  // namespace

Resampler::Resampler(double rate, size_t channels)
    : rate_(rate), channels_(channels), filter_(nullptr, soxr_delete) {
  if (!(rate >= kLowestRate && rate <= kHighestRate) || channels == 0) {
    throw Error(FERRULE_INVALID_ARGUMENT,
                fmt::format("a recording cannot have {} channels at {} Hz", channels, rate));
  }
  if (rate != double{FERRULE_SAMPLE_RATE}) {
    soxr_error_t error = nullptr;
    filter_.reset(soxr_create(rate, FERRULE_SAMPLE_RATE, 1, &error, nullptr, nullptr, nullptr));
    check_filter(error);
  }
}

/// The mean of the channels, or where they cancel out, as when one is wired backwards, the first.
void Resampler::mix(std::span<const float> frames) {
  constexpr double kLeastPowerKept = 0.02;
  mixed_.resize(frames.size() / channels_);
  double power_of_sum = 0;
  double power = 0;
  for (size_t index = 0; index < mixed_.size(); ++index) {
    float sum = 0;
    for (const float sample : frames.subspan(index * channels_, channels_)) {
      sum += sample;
      power += sample * sample;
    }
    power_of_sum += sum * sum;
    mixed_[index] = sum / static_cast<float>(channels_);
  }
  for (size_t index = 0; index < mixed_.size() && power_of_sum < kLeastPowerKept * power; ++index) {
    mixed_[index] = frames[index * channels_];
  }
}

std::span<const float> Resampler::convert(std::span<const float> frames) {
  mix(frames);
  if (filter_ == nullptr) {
    return mixed_;
  }
  const double due = mixed_.size() * FERRULE_SAMPLE_RATE / rate_ + soxr_delay(filter_.get());
  converted_.resize(static_cast<size_t>(due) + 2);
  size_t made = 0;
  check_filter(soxr_process(filter_.get(), mixed_.empty() ? nullptr : mixed_.data(), mixed_.size(),
                            nullptr, converted_.data(), converted_.size(), &made));
  return std::span(converted_).first(made);
}

}  // namespace ferrule::media
