#pragma once

#include "kernels/simd/elementwise.h"
#include "kernels/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

/// The taps of output `out` whose positions lie in [low, high).
HWY_INLINE IndexRange taps_within(const WindowAxis& axis, int64_t out, int64_t low, int64_t high) {
  const int64_t first = axis.position(out, 0);
  if (first >= low && axis.position(out, axis.kernel - 1) < high) {
    return {0, axis.kernel};
  }
  const int64_t begin = std::clamp<int64_t>(ceil_div(low - first, axis.dilation), 0, axis.kernel);
  return {begin, std::clamp(ceil_div(high - first, axis.dilation), begin, axis.kernel)};
}

HWY_INLINE IndexRange taps_inside(const WindowAxis& axis, int64_t out) {
  return taps_within(axis, out, 0, axis.input);
}

/// The taps of one output pixel that lie inside the image.
class PoolingWindow {
 public:
  HWY_INLINE PoolingWindow(const WindowRow& row, IndexRange vertical, int64_t x)
      : image_(row.image),
        rows_(vertical.size()),
        row_step_(row.height.dilation * row.width.input * row.channels),
        column_step_(row.width.dilation * row.channels) {
    const IndexRange horizontal = taps_inside(row.width, x);
    const int64_t top = row.height.position(row.y, vertical.begin);
    columns_ = horizontal.size();
    first_ = (top * row.width.input + row.width.position(x, horizontal.begin)) * row.channels;
  }

  HWY_INLINE int64_t size() const { return rows_ * columns_; }

  template <typename Body>
  HWY_INLINE void for_each_pixel(const Body& body) const {
    for (int64_t row = 0; row < rows_; ++row) {
      for (int64_t column = 0; column < columns_; ++column) {
        body(image_ + (first_ + row * row_step_ + column * column_step_));
      }
    }
  }

 private:
  const float* image_;
  int64_t rows_;
  int64_t row_step_;
  int64_t column_step_;
  int64_t columns_;
  int64_t first_;
};

/// Folds the pixels of a window with `fold`, from `initial`, and stores `finish` of the result.
template <typename Fold, typename Finish>
HWY_INLINE void pool_pixel(const PoolingWindow& window, int64_t channels, float initial,
                           const Fold& fold, const Finish& finish, float* output) {
  constexpr int kVectors = 4;  // Enough to hide the cost of the loops over the taps.
  int64_t first = 0;
  for (; first + kVectors * kLanes <= channels; first += kVectors * kLanes) {
    Vector folded[kVectors] = {splat(initial), splat(initial), splat(initial), splat(initial)};
    window.for_each_pixel([&](const float* pixel) FERRULE_LAMBDA {
      FERRULE_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        folded[v] = fold(folded[v], load(pixel + first + v * kLanes));
      }
    });
    FERRULE_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      store(finish(folded[v]), output + first + v * kLanes);
    }
  }
  for_each_vector(channels - first, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    Vector folded = splat(initial);
    window.for_each_pixel([&](const float* pixel) FERRULE_LAMBDA {
      folded = fold(folded, lanes.load(pixel + first + i));
    });
    lanes.store(finish(folded), output + first + i);
  });
}

inline void max_pool(const WindowRow& row) {
  const auto larger = [](Vector a, Vector b) FERRULE_LAMBDA { return larger_or_nan(a, b); };
  const IndexRange vertical = taps_inside(row.height, row.y);
  for (int64_t x = row.begin; x < row.end; ++x) {
    pool_pixel(
        PoolingWindow(row, vertical, x), row.channels, -kInfinity, larger,
        [](Vector largest) FERRULE_LAMBDA { return largest; }, row.output + x * row.output_stride);
  }
}

inline void average_pool(const WindowRow& row, bool count_padding) {
  const auto padded_taps = [](const WindowAxis& axis, int64_t out) FERRULE_LAMBDA {
    return taps_within(axis, out, -axis.pad_begin, axis.input + axis.pad_end).size();
  };
  const IndexRange vertical = taps_inside(row.height, row.y);
  for (int64_t x = row.begin; x < row.end; ++x) {
    const PoolingWindow window(row, vertical, x);
    const Vector divisor = splat(static_cast<float>(count_padding ? padded_taps(row.height, row.y) *
                                                                        padded_taps(row.width, x)
                                                                  : window.size()));
    pool_pixel(
        window, row.channels, 0,
        [](Vector sum, Vector value) FERRULE_LAMBDA { return hn::Add(sum, value); },
        [&](Vector sum) FERRULE_LAMBDA { return hn::Div(sum, divisor); },
        row.output + x * row.output_stride);
  }
}

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
