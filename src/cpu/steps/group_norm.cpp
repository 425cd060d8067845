// GroupNormalization and InstanceNormalization, channels last: one pass sums each channel over
// bands of pixels, and a second normalises the bands and applies the epilogue while they are in
// cache.

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "cpu/steps/steps.h"
#include "kernels/elementwise.h"
#include "support/integers.h"

namespace ferrule::cpu {
namespace {

constexpr int64_t kBandPixels = 64;

enum NormInput { kNormScale = Chain::kOwn, kNormShift };

/// Of the differences from the channel's first pixel, so that a large mean does not cancel.
struct Sums {
  double values = 0;
  double squares = 0;
};

/// The result is (x - mean) * scale + shift.
struct Affine {
  float mean;
  float scale;
  float shift;
};

/// Calls `body(first, width)` on blocks of channels. With a width that is a constant, the compiler
/// vectorises the loops over a block.
template <typename Body>
void for_each_block(int64_t channels, const Body& body) {
  constexpr int kWidth = 8;
  int64_t first = 0;
  for (; first + kWidth <= channels; first += kWidth) {
    body(first, std::integral_constant<int, kWidth>());
  }
  for (; first < channels; ++first) {
    body(first, std::integral_constant<int, 1>());
  }
}

void sum_band(const float* band, int64_t pixels, int64_t channels, const float* origin,
              Sums* sums) {
  for_each_block(channels, [&]<int kWidth>(int64_t first, std::integral_constant<int, kWidth>) {
    std::array<double, kWidth> origins{};
    std::array<double, kWidth> values{};
    std::array<double, kWidth> squares{};
    std::copy_n(origin + first, kWidth, origins.begin());
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      for (int lane = 0; lane < kWidth; ++lane) {
        const double difference = band[pixel * channels + first + lane] - origins[lane];
        values[lane] += difference;
        squares[lane] += difference * difference;
      }
    }
    for (int lane = 0; lane < kWidth; ++lane) {
      sums[first + lane] = {values[lane], squares[lane]};
    }
  });
}

void normalize_band(const float* band, const float* residual, int64_t pixels, int64_t channels,
                    const Affine* affine, float* output) {
  for_each_block(channels, [&]<int kWidth>(int64_t first, std::integral_constant<int, kWidth>) {
    std::array<float, kWidth> mean{};
    std::array<float, kWidth> scale{};
    std::array<float, kWidth> shift{};
    for (int lane = 0; lane < kWidth; ++lane) {
      mean[lane] = affine[first + lane].mean;
      scale[lane] = affine[first + lane].scale;
      shift[lane] = affine[first + lane].shift;
    }
    for (int64_t at = first; at < pixels * channels; at += channels) {
      std::array<float, kWidth> results{};
      for (int lane = 0; lane < kWidth; ++lane) {
        results[lane] = (band[at + lane] - mean[lane]) * scale[lane] + shift[lane];
      }
      if (residual != nullptr) {
        for (int lane = 0; lane < kWidth; ++lane) {
          results[lane] += residual[at + lane];
        }
      }
      std::copy_n(results.begin(), kWidth, output + at);
    }
  });
}

/// The sizes of a run, and where its scratch holds the sums of each band and the affine maps.
struct Bands {
  int64_t images;
  int64_t pixels;
  int64_t channels;

  int64_t per_image() const { return ceil_div(pixels, kBandPixels); }
  int64_t count() const { return images * per_image(); }
  size_t sum_bytes() const { return count() * channels * sizeof(Sums); }
  size_t scratch_bytes() const { return sum_bytes() + images * channels * sizeof(Affine); }

  Sums* sums(const Call& call, int64_t band) const {
    return reinterpret_cast<Sums*>(call.scratch) + band * channels;
  }
  Affine* affine(const Call& call, int64_t image) const {
    return reinterpret_cast<Affine*>(call.scratch + sum_bytes()) + image * channels;
  }
  const float* first_pixel(const Call& call, int64_t image) const {
    return call.input(Chain::kInput) + image * pixels * channels;
  }

  /// Calls `body(band, image, offset of its first element, its pixels)` in parallel.
  void for_each(Team& team, FunctionRef<void(int64_t, int64_t, int64_t, int64_t)> body) const {
    team.for_range(count(), kBandPixels * channels, [&](int64_t begin, int64_t end) {
      for (int64_t band = begin; band < end; ++band) {
        const int64_t image = band / per_image();
        const int64_t pixel = band % per_image() * kBandPixels;
        body(band, image, (image * pixels + pixel) * channels,
             std::min(kBandPixels, pixels - pixel));
      }
    });
  }
};

class GroupNorm final : public Kernel {
 public:
  GroupNorm(const kernels::Kernels& simd, const Chain& chain)
      : simd_(simd),
        groups_(chain.head().attributes.integer("num_groups", 0)),
        epsilon_(chain.head().attributes.real("epsilon", 1e-5F)),
        activation_(chain.activation) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const Shape& shape = geometry.inputs[Chain::kInput];
    const Bands bands{shape[0], element_count(shape.range(1, shape.size() - 1)), shape.back()};
    return make_routine(bands.scratch_bytes(),
                        [this, bands](const Call& call) { run(call, bands); });
  }

 private:
  void run(const Call& call, const Bands& bands) const {
    const float* input = call.input(Chain::kInput);
    const float* residual = call.input(Chain::kResidual);
    const int64_t channels = bands.channels;
    bands.for_each(call.team, [&](int64_t band, int64_t image, int64_t offset, int64_t pixels) {
      sum_band(input + offset, pixels, channels, bands.first_pixel(call, image),
               bands.sums(call, band));
    });
    call.team.for_range(bands.images, bands.per_image() * channels,
                        [&](int64_t begin, int64_t end) {
                          for (int64_t image = begin; image < end; ++image) {
                            settle_image(call, bands, image);
                          }
                        });
    bands.for_each(call.team, [&](int64_t /*band*/, int64_t image, int64_t offset, int64_t pixels) {
      float* output = call.output() + offset;
      normalize_band(input + offset, residual != nullptr ? residual + offset : nullptr, pixels,
                     channels, bands.affine(call, image), output);
      Team alone;
      kernels::activate(simd_, alone, activation_, output, pixels * channels, output);
    });
  }

  /// Turns the sums of an image's bands into its affine maps.
  void settle_image(const Call& call, const Bands& bands, int64_t image) const {
    Sums* totals = bands.sums(call, image * bands.per_image());
    for (int64_t band = 1; band < bands.per_image(); ++band) {
      for (int64_t channel = 0; channel < bands.channels; ++channel) {
        totals[channel].values += totals[band * bands.channels + channel].values;
        totals[channel].squares += totals[band * bands.channels + channel].squares;
      }
    }
    const float* origin = bands.first_pixel(call, image);
    const int64_t members = groups_ > 0 ? bands.channels / groups_ : 1;
    const auto pixels = static_cast<double>(bands.pixels);
    const double share = 1 / (pixels * static_cast<double>(members));
    for (int64_t first = 0; first < bands.channels; first += members) {
      double mean = 0;
      for (int64_t channel = first; channel < first + members; ++channel) {
        mean += origin[channel] * pixels + totals[channel].values;
      }
      mean *= share;
      double squares = 0;
      for (int64_t channel = first; channel < first + members; ++channel) {
        const double lift = origin[channel] - mean;
        squares += totals[channel].squares + lift * (2 * totals[channel].values + lift * pixels);
      }
      const double inverse_deviation = 1 / std::sqrt(std::max(squares, 0.0) * share + epsilon_);
      // What rounding takes from the mean is put back through the shift.
      const auto rounded = static_cast<float>(mean);
      for (int64_t channel = first; channel < first + members; ++channel) {
        const double scale = call.input(kNormScale)[channel] * inverse_deviation;
        const double shift = call.input(kNormShift)[channel] + (rounded - mean) * scale;
        bands.affine(call, image)[channel] = {rounded, static_cast<float>(scale),
                                              static_cast<float>(shift)};
      }
    }
  }

  const kernels::Kernels& simd_;
  int64_t groups_;  // 0 for one to each channel.
  float epsilon_;
  kernels::Activation activation_;
};

}  // namespace

std::optional<Chain> group_norm_chain(const Compiler& compiler, const Node& node, Taken& taken) {
  const size_t rank = known_rank(node.output(0));
  if (rank < 3 || compiler.layout(node.input(0)) != Layout{rank} ||
      !std::ranges::all_of(node.inputs(), is_float32)) {
    return std::nullopt;
  }
  Chain chain{.nodes = {&node}};
  extend_chain(compiler, chain, std::nullopt, taken);
  return chain;
}

Step group_norm_step(const Compiler& compiler, const Chain& chain) {
  const Layout layout{known_rank(chain.head().output(0))};
  Step step = chain.step(layout, layout);
  step.inputs.push_back({chain.head().input(1)});
  step.inputs.push_back({chain.head().input(2)});
  step.may_overwrite |= 1U << Chain::kInput;
  step.name = "group norm";
  step.kernel = std::make_unique<GroupNorm>(compiler.simd(), chain);
  return step;
}

}  // namespace ferrule::cpu
