#include "support/resize_filter.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/interpolation.h"

namespace ferrule {
namespace {

/// Divides by the scale. A scale such as 0.6 is only near the float32 that holds it, so the
/// quotient is rounded to float32 too: 3 / 0.6 is then 5, and not a little less.
double unscaled(const AxisStretch& axis, double place) {
  const double quotient = place * axis.denominator / axis.numerator;
  const bool is_exact = axis.numerator == std::floor(axis.numerator);
  return is_exact || quotient > 0x1p20 ? quotient : static_cast<float>(quotient);
}

}  // namespace

double Sampling::coordinate(const AxisStretch& axis, int64_t output) const {
  const auto place = static_cast<double>(output);
  const auto last_input = static_cast<double>(axis.input - 1);
  const auto last_output = static_cast<double>(axis.output - 1);
  const double half_pixel = unscaled(axis, place + 0.5) - 0.5;
  switch (placement_) {
    case Placement::kHalfPixel: return half_pixel;
    case Placement::kHalfPixelSymmetric:
      return last_input / 2 + unscaled(axis, place - last_output / 2);
    case Placement::kPytorchHalfPixel: return axis.output > 1 ? half_pixel : 0;
    case Placement::kHalfPixelForNearest: return half_pixel + 0.5;
    case Placement::kAlignCorners: return axis.output > 1 ? place * last_input / last_output : 0;
    case Placement::kAsymmetric: return unscaled(axis, place);
    case Placement::kCrop: break;
  }
  // Exact at both ends, so that rounding never puts the last sample outside.
  return std::lerp(axis.start, axis.end, axis.output > 1 ? place / last_output : 0.5) * last_input;
}

int64_t Sampling::nearest(double coordinate) const {
  switch (rounding_) {
    case Rounding::kHalfDown: return -index_below(0.5 - coordinate);
    case Rounding::kHalfUp: return index_below(coordinate + 0.5);
    case Rounding::kDown: return index_below(coordinate);
    case Rounding::kUp: break;
  }
  return -index_below(-coordinate);
}

double Sampling::squeeze(const AxisStretch& axis) const {
  return antialias_ ? std::min(axis.scale(), 1.0) : 1;
}

int64_t Sampling::reach(const AxisStretch& axis) const {
  return static_cast<int64_t>(std::ceil((mode_ == Mode::kCubic ? 2 : 1) / squeeze(axis)));
}

int64_t Sampling::weigh(const AxisStretch& axis, double coordinate,
                        std::span<double> weights) const {
  const int64_t lowest = index_below(coordinate) - reach(axis) + 1;
  const int64_t first = std::clamp<int64_t>(lowest, 0, axis.input - std::ssize(weights));
  double total = 0;
  for (int64_t index = lowest, end = lowest + 2 * reach(axis); index < end; ++index) {
    const int64_t inside = std::clamp<int64_t>(index, 0, axis.input - 1);
    if (inside == index || !exclude_outside_) {
      const double distance = (index - coordinate) * squeeze(axis);
      const double weight =
          mode_ == Mode::kCubic ? cubic_weight(distance, cubic_slope_) : linear_weight(distance);
      weights[inside - first] += weight;
      total += weight;
    }
  }
  for (double& weight : weights) {
    weight /= total;
  }
  return first;
}

AxisFilter Sampling::filter(const AxisStretch& axis) const {
  AxisFilter filter;
  filter.first.resize(axis.output);
  if (axis.is_identity()) {
    std::iota(filter.first.begin(), filter.first.end(), 0);
    return filter;
  }
  if (!is_nearest()) {
    filter.taps = std::min(2 * reach(axis), axis.input);
    filter.weights.resize(axis.output * filter.taps);
  }
  for (int64_t output = 0; output < axis.output; ++output) {
    const double place = coordinate(axis, output);
    if (crops() && !(place >= 0 && place <= axis.input - 1)) {
      filter.first[output] = AxisFilter::kOutside;
    } else if (is_nearest()) {
      filter.first[output] = std::clamp<int64_t>(nearest(place), 0, axis.input - 1);
    } else {
      filter.first[output] =
          weigh(axis, place, std::span(filter.weights).subspan(output * filter.taps, filter.taps));
    }
  }
  return filter;
}

}  // namespace ferrule
