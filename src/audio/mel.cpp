#include "audio/mel.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace ferrule {
namespace {

constexpr int64_t kFrameLength = 400;
constexpr double kLeastPower = 1e-10;
constexpr float kDecadesKept = 8;  // Below the loudest band of any frame.

// The scale is linear up to the knee, and from there takes 27 mels for each factor of 6.4.
constexpr double kKneeHertz = 1000;
constexpr double kKneeMels = 15;

double mels_in_factor_e() {
  return 27 / std::log(6.4);
}

double hertz_of(double mels) {
  return kKneeHertz *
         (mels < kKneeMels ? mels / kKneeMels : std::exp((mels - kKneeMels) / mels_in_factor_e()));
}

}  // namespace

MelSpectrogram::MelSpectrogram(int64_t bands, int64_t frames)
    : frames_(frames), bands_(bands), fft_(kFrameLength, /*is_real=*/true) {
  for (int64_t index = 0; index < kFrameLength; ++index) {
    window_.push_back((1 - std::cos(2 * std::numbers::pi * index / kFrameLength)) / 2);
  }
  const double highest = kKneeMels + std::log(kSampleRate / 2.0 / kKneeHertz) * mels_in_factor_e();
  const auto corner = [&](int64_t index) { return hertz_of(highest * index / (bands + 1)); };
  for (int64_t index = 0; index < bands; ++index) {
    const double low = corner(index);
    const double peak = corner(index + 1);
    const double high = corner(index + 2);
    Band& band = bands_[index];
    for (int64_t bin = 0; bin <= kFrameLength / 2; ++bin) {
      const double hertz = static_cast<double>(bin * kSampleRate) / kFrameLength;
      const double height = std::min((hertz - low) / (peak - low), (high - hertz) / (high - peak));
      if (height > 0) {
        band.first = band.weights.empty() ? bin : band.first;
        band.weights.push_back(height * 2 / (high - low));  // Each triangle has an area of 1.
      }
    }
  }
}

void MelSpectrogram::write_frames(std::span<const float> samples, int64_t begin, int64_t end,
                                  float* features) const {
  const int64_t last = frames_ * kHop - 1;
  std::vector<Complex> frame(kFrameLength);
  std::vector<Complex> scratch(fft_.scratch_size());
  for (int64_t index = begin; index < end; ++index) {
    for (int64_t offset = 0; offset < kFrameLength; ++offset) {
      // A frame is centred on its time, and the signal is mirrored at both ends.
      const int64_t from_start = std::abs(index * kHop + offset - kFrameLength / 2);
      const auto place = static_cast<size_t>(last - std::abs(last - from_start));
      frame[offset] = {place < samples.size() ? samples[place] * window_[offset] : 0};
    }
    fft_.transform(frame, scratch);
    float* feature = features + index;
    for (const Band& band : bands_) {
      double power = 0;
      for (size_t bin = 0; bin < band.weights.size(); ++bin) {
        const Complex wave = frame[band.first + bin];
        power += band.weights[bin] * (wave.real * wave.real + wave.imaginary * wave.imaginary);
      }
      *feature = std::log10(static_cast<float>(std::max(power, kLeastPower)));
      feature += frames_;
    }
  }
}

Tensor MelSpectrogram::of(std::span<const float> samples, Team& team) const {
  Tensor features(ElementType::kFloat32, {1, std::ssize(bands_), frames_});
  const std::span<float> values = features.elements<float>();
  std::ranges::fill(values, std::log10(kLeastPower));
  const int64_t sounding = std::min((std::ssize(samples) + kFrameLength) / kHop + 1, frames_);
  team.for_range(sounding, 16 * kFrameLength, [&](int64_t begin, int64_t end) {
    write_frames(samples, begin, end, values.data());
  });
  const float floor = std::ranges::max(values) - kDecadesKept;
  for (float& value : values) {
    value = (std::max(value, floor) + 4) / 4;
  }
  return features;
}

}  // namespace ferrule
