// One pass sums each channel over bands of pixels, and a second normalises the bands and applies
// the epilogue while they are in cache.

#include "kernels/group_norm.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <type_traits>

#include "kernels/elementwise.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

constexpr int64_t kBandPixels = 64;

/// Of the differences from the channel's first pixel, so that a large mean does not cancel.
struct ChannelSums {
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
void for_each_channel_block(int64_t channels, const Body& body) {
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
              ChannelSums* sums) {
  for_each_channel_block(
      channels, [&]<int kWidth>(int64_t first, std::integral_constant<int, kWidth>) {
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
  for_each_channel_block(
      channels, [&]<int kWidth>(int64_t first, std::integral_constant<int, kWidth>) {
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
  std::byte* scratch = nullptr;

  int64_t per_image() const { return ceil_div(pixels, kBandPixels); }
  int64_t count() const { return images * per_image(); }
  size_t sum_bytes() const { return count() * channels * sizeof(ChannelSums); }
  size_t scratch_bytes() const { return sum_bytes() + images * channels * sizeof(Affine); }

  ChannelSums* sums(int64_t band) const {
    return reinterpret_cast<ChannelSums*>(scratch) + band * channels;
  }
  Affine* affine(int64_t image) const {
    return reinterpret_cast<Affine*>(scratch + sum_bytes()) + image * channels;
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

/// Turns the sums of an image's bands into its affine maps.
void settle_image(const GroupNormalization& problem, const Bands& bands, int64_t image) {
  ChannelSums* totals = bands.sums(image * bands.per_image());
  for (int64_t band = 1; band < bands.per_image(); ++band) {
    for (int64_t channel = 0; channel < bands.channels; ++channel) {
      totals[channel].values += totals[band * bands.channels + channel].values;
      totals[channel].squares += totals[band * bands.channels + channel].squares;
    }
  }
  const float* origin = problem.input + image * bands.pixels * bands.channels;
  const int64_t members = bands.channels / problem.groups;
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
    const double inverse_deviation =
        1 / std::sqrt(std::max(squares, 0.0) * share + problem.epsilon);
    // What rounding takes from the mean is put back through the shift.
    const auto rounded = static_cast<float>(mean);
    for (int64_t channel = first; channel < first + members; ++channel) {
      const double scale = problem.scale[channel] * inverse_deviation;
      const double shift = problem.shift[channel] + (rounded - mean) * scale;
      bands.affine(image)[channel] = {rounded, static_cast<float>(scale),
                                      static_cast<float>(shift)};
    }
  }
}

}  // namespace

size_t group_norm_scratch_bytes(const GroupNormalization& problem) {
  return Bands{problem.images, problem.pixels, problem.channels}.scratch_bytes();
}

void group_norm(const Kernels& kernels, Team& team, const GroupNormalization& problem,
                std::byte* scratch) {
  const int64_t channels = problem.channels;
  const Bands bands{problem.images, problem.pixels, channels, scratch};
  bands.for_each(team, [&](int64_t band, int64_t image, int64_t offset, int64_t pixels) {
    sum_band(problem.input + offset, pixels, channels,
             problem.input + image * bands.pixels * channels, bands.sums(band));
  });
  team.for_range(bands.images, bands.per_image() * channels, [&](int64_t begin, int64_t end) {
    for (int64_t image = begin; image < end; ++image) {
      settle_image(problem, bands, image);
    }
  });
  bands.for_each(team, [&](int64_t /*band*/, int64_t image, int64_t offset, int64_t pixels) {
    const float* residual = problem.residual != nullptr ? problem.residual + offset : nullptr;
    float* output = problem.output + offset;
    normalize_band(problem.input + offset, residual, pixels, channels, bands.affine(image), output);
    Team alone;
    activate(kernels, alone, problem.activation, output, pixels * channels, output);
  });
}

}  // namespace ferrule::kernels
