#include "media/resample.h"

#include <algorithm>
#include <cmath>

namespace ferrule::media {
namespace {

/// The source samples that make one sample of the result.
struct Taps {
  int64_t first = 0;
  std::vector<float> weights;
};

std::vector<Taps> triangle_filter(int64_t source, int64_t scaled, int64_t window) {
  const double step = static_cast<double>(source) / static_cast<double>(scaled);
  const double radius = std::max(step, 1.0);
  const double margin = std::nearbyint(static_cast<double>(scaled - window) / 2);

  std::vector<Taps> filter(window);
  for (int64_t i = 0; i < window; ++i) {
    const double centre = (margin + static_cast<double>(i) + 0.5) * step;
    Taps& taps = filter[i];
    taps.first = std::max<int64_t>(std::llround(centre - radius), 0);
    const int64_t end = std::min<int64_t>(std::llround(centre + radius), source);
    double total = 0;
    for (int64_t at = taps.first; at < end; ++at) {
      const double distance = std::abs(static_cast<double>(at) + 0.5 - centre);
      total += taps.weights.emplace_back(std::max(1 - distance / radius, 0.0));
    }
    for (float& weight : taps.weights) {
      weight = static_cast<float>(weight / total);
    }
  }
  return filter;
}

/// One row of the picture, filtered along its length.
void filter_row(const Image& image, int64_t row, const std::vector<Taps>& filter, float* result) {
  constexpr float kLevelsPerByte = 65535.0f / 255.0f;
  for (const Taps& taps : filter) {
    for (int channel = 0; channel < image.channels(); ++channel) {
      float sum = 0;
      int64_t column = taps.first;
      for (const float weight : taps.weights) {
        sum += weight * static_cast<float>(image.pixel(row, column++)[channel]);
      }
      *result++ = sum / kLevelsPerByte;
    }
  }
}

}  // namespace

std::vector<float> resample(const Image& image, Size scaled, Size window) {
  const auto down = triangle_filter(image.size().height, scaled.height, window.height);
  const auto across = triangle_filter(image.size().width, scaled.width, window.width);
  const int64_t length = window.width * image.channels();

  const int64_t top = down.front().first;
  const int64_t bottom = down.back().first + std::ssize(down.back().weights);
  std::vector<float> rows((bottom - top) * length);
  for (int64_t row = top; row < bottom; ++row) {
    filter_row(image, row, across, &rows[(row - top) * length]);
  }

  std::vector<float> result(window.height * length);
  float* target = result.data();
  for (const Taps& taps : down) {
    const float* source = &rows[(taps.first - top) * length];
    for (const float weight : taps.weights) {
      for (int64_t i = 0; i < length; ++i) {
        target[i] += weight * source[i];
      }
      source += length;
    }
    target += length;
  }
  return result;
}

}  // namespace ferrule::media
