#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace ferrule {

/// How Resize stretches one axis.
struct AxisStretch {
  int64_t input = 1;
  int64_t output = 1;
  /// The scale is `numerator / denominator`. A ratio of sizes stays a fraction, so that a sample
  /// that falls exactly on an element, or halfway between two, is not rounded to one side.
  double numerator = 1;
  double denominator = 1;
  /// The part of the input that is cropped, from 0 to 1.
  double start = 0;
  double end = 1;

  double scale() const { return numerator / denominator; }
  bool is_identity() const {
    return input == output && numerator == denominator && start == 0 && end == 1;
  }
};

/// Each output along an axis as a weighted sum of `taps` neighbouring inputs.
struct AxisFilter {
  /// In `first`, for an output that lies outside a cropped input.
  static constexpr int64_t kOutside = -1;

  int64_t taps = 1;
  /// For each output, its first input. All its taps lie inside the axis.
  std::vector<int64_t> first;
  /// `taps` for each output. Empty if each output is a copy of its first input.
  std::vector<double> weights;
};

/// The attributes of Resize that say where samples lie and how they are computed.
class Sampling {
 public:
  /// From the host's attributes or from a provider's, which are read alike.
  template <typename Attributes>
  explicit Sampling(const Attributes& attributes)
      : mode_(attributes.template choice<Mode>("mode", {"nearest", "linear", "cubic"})),
        placement_(attributes.template choice<Placement>(
            "coordinate_transformation_mode",
            {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "tf_half_pixel_for_nn",
             "align_corners", "asymmetric", "tf_crop_and_resize"})),
        rounding_(attributes.template choice<Rounding>(
            "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        antialias_(attributes.flag("antialias")),
        exclude_outside_(attributes.flag("exclude_outside")),
        cubic_slope_(attributes.real("cubic_coeff_a", -0.75F)) {}

  bool is_nearest() const { return mode_ == Mode::kNearest; }
  bool crops() const { return placement_ == Placement::kCrop; }

  /// For an axis whose input is not empty.
  AxisFilter filter(const AxisStretch& axis) const;

 private:
  enum class Mode { kNearest, kLinear, kCubic };
  enum class Rounding { kHalfDown, kHalfUp, kDown, kUp };
  enum class Placement {
    kHalfPixel,
    kHalfPixelSymmetric,
    kPytorchHalfPixel,
    kHalfPixelForNearest,
    kAlignCorners,
    kAsymmetric,
    kCrop,
  };

  /// Where in the input an output is sampled.
  double coordinate(const AxisStretch& axis, int64_t output) const;

  int64_t nearest(double coordinate) const;

  /// How much narrower than the output's spacing the input's is, if that widens the filter.
  double squeeze(const AxisStretch& axis) const;

  /// How many inputs on each side of a sample may count.
  int64_t reach(const AxisStretch& axis) const;

  /// Adds to the weights of one output, and returns its first input.
  int64_t weigh(const AxisStretch& axis, double coordinate, std::span<double> weights) const;

  Mode mode_;
  Placement placement_;
  Rounding rounding_;
  bool antialias_;
  bool exclude_outside_;
  float cubic_slope_;
};

}  // namespace ferrule
