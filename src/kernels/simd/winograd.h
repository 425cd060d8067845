#pragma once

#include "kernels/simd/elementwise.h"
#include "kernels/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

// Winograd's F(m, 3) evaluates the kernel and a patch of the input at m + 2 points, multiplies
// there, and interpolates m outputs. Each form gives the three transforms along one axis.

/// At the points 0, 1, -1 and infinity.
struct Winograd2 {
  static constexpr int kOutputs = 2;
  static constexpr int kPoints = 4;

  static HWY_INLINE void weights(const Vector* g, Vector* out) {
    const Vector even = hn::Add(g[0], g[2]);
    out[0] = g[0];
    out[1] = hn::Mul(hn::Add(even, g[1]), splat(0.5F));
    out[2] = hn::Mul(hn::Sub(even, g[1]), splat(0.5F));
    out[3] = g[2];
  }

  static HWY_INLINE void input(const Vector* d, Vector* out) {
    out[0] = hn::Sub(d[0], d[2]);
    out[1] = hn::Add(d[2], d[1]);
    out[2] = hn::Sub(d[2], d[1]);
    out[3] = hn::Sub(d[3], d[1]);
  }

  static HWY_INLINE void output(const Vector* m, Vector* out) {
    out[0] = hn::Add(m[0], hn::Add(m[1], m[2]));
    out[1] = hn::Add(m[3], hn::Sub(m[1], m[2]));
  }
};

/// At the points 0, a, -a, b, -b and infinity. The usual a = 1 and b = 2 would double the error.
struct Winograd4 {
  static constexpr int kOutputs = 4;
  static constexpr int kPoints = 6;
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kA2 = kA * kA;
  static constexpr float kB2 = kB * kB;

  /// The kernel's polynomial at each point, over the product of that point's distances to the rest.
  static HWY_INLINE void weights(const Vector* g, Vector* out) {
    const auto at = [&](float point, float distances) FERRULE_LAMBDA {
      const Vector value = hn::MulAdd(hn::MulAdd(g[2], splat(point), g[1]), splat(point), g[0]);
      return hn::Div(value, splat(distances));
    };
    out[0] = hn::Div(g[0], splat(kA2 * kB2));
    out[1] = at(kA, 2 * kA2 * (kA2 - kB2));
    out[2] = at(-kA, 2 * kA2 * (kA2 - kB2));
    out[3] = at(kB, 2 * kB2 * (kB2 - kA2));
    out[4] = at(-kB, 2 * kB2 * (kB2 - kA2));
    out[5] = g[2];
  }

  /// The coefficients are those of x (x^2 - a^2) (x^2 - b^2), without each point's own factor.
  static HWY_INLINE void input(const Vector* d, Vector* out) {
    const Vector even_a = hn::NegMulAdd(splat(kB2), d[2], d[4]);
    const Vector odd_a = hn::NegMulAdd(splat(kB2), d[1], d[3]);
    const Vector even_b = hn::NegMulAdd(splat(kA2), d[2], d[4]);
    const Vector odd_b = hn::NegMulAdd(splat(kA2), d[1], d[3]);
    out[0] = hn::NegMulAdd(splat(kA2), hn::NegMulAdd(splat(kB2), d[0], d[2]), even_a);
    out[1] = hn::MulAdd(splat(kA), odd_a, even_a);
    out[2] = hn::NegMulAdd(splat(kA), odd_a, even_a);
    out[3] = hn::MulAdd(splat(kB), odd_b, even_b);
    out[4] = hn::NegMulAdd(splat(kB), odd_b, even_b);
    out[5] = hn::NegMulAdd(splat(kA2), odd_a, hn::NegMulAdd(splat(kB2), d[3], d[5]));
  }

  /// Output i weighs each point by its i-th power.
  static HWY_INLINE void output(const Vector* m, Vector* out) {
    const Vector even_a = hn::Add(m[1], m[2]);
    const Vector odd_a = hn::Sub(m[1], m[2]);
    const Vector even_b = hn::Add(m[3], m[4]);
    const Vector odd_b = hn::Sub(m[3], m[4]);
    out[0] = hn::Add(m[0], hn::Add(even_a, even_b));
    out[1] = hn::MulAdd(splat(kA), odd_a, hn::Mul(splat(kB), odd_b));
    out[2] = hn::MulAdd(splat(kA2), even_a, hn::Mul(splat(kB2), even_b));
    out[3] = hn::MulAdd(splat(kA2 * kA), odd_a, hn::MulAdd(splat(kB2 * kB), odd_b, m[5]));
  }
};

/// Applies a transform from kIn to kOut values down the columns of a square and then along its
/// rows. It gets its input from `read(row, column)`, and calls `write(row, column, value)`.
template <int kIn, int kOut, auto kTransform, typename Read, typename Write>
HWY_INLINE void transform_square(const Read& read, const Write& write) {
  Vector halfway[kOut][kIn];
  Vector out[kOut];
  for (int column = 0; column < kIn; ++column) {
    Vector in[kIn];
    FERRULE_UNROLL
    for (int row = 0; row < kIn; ++row) {
      in[row] = read(row, column);
    }
    kTransform(in, out);
    FERRULE_UNROLL
    for (int row = 0; row < kOut; ++row) {
      halfway[row][column] = out[row];
    }
  }
  for (int row = 0; row < kOut; ++row) {
    kTransform(halfway[row], out);
    FERRULE_UNROLL
    for (int column = 0; column < kOut; ++column) {
      write(row, column, out[column]);
    }
  }
}

template <typename Form>
void winograd_weights(const float* taps, int64_t count, float* points, int64_t point_stride) {
  for (int64_t i = 0; i < count; i += kLanes) {
    transform_square<3, Form::kPoints, Form::weights>(
        [&](int y, int x) FERRULE_LAMBDA { return load(taps + (y * 3 + x) * count + i); },
        [&](int y, int x, Vector value)
            FERRULE_LAMBDA { store(value, points + (y * Form::kPoints + x) * point_stride + i); });
  }
}

template <typename Form>
void winograd_input(const float* const* pixels, int64_t channels, float* points,
                    int64_t point_stride) {
  constexpr int kPoints = Form::kPoints;
  for_each_vector(channels, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    transform_square<kPoints, kPoints, Form::input>(
        [&](int y, int x) FERRULE_LAMBDA { return lanes.load(pixels[y * kPoints + x] + i); },
        [&](int y, int x, Vector value)
            FERRULE_LAMBDA { lanes.store(value, points + (y * kPoints + x) * point_stride + i); });
  });
}

template <typename Form>
void winograd_output(const float* points, int64_t point_stride, int64_t channels, int64_t height,
                     int64_t width, int64_t image_width, float* output, int64_t output_stride,
                     const Epilogue& epilogue) {
  constexpr int kPoints = Form::kPoints;
  const SplitActivation activation(epilogue.activation);
  const float* residual = epilogue.residual;
  const int64_t residual_stride = epilogue.residual_stride;
  for_each_vector(channels, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
    const Vector bias = epilogue.bias != nullptr ? lanes.load(epilogue.bias + i) : zeros();
    const auto read = [&](int y, int x) FERRULE_LAMBDA {
      return lanes.load(points + (y * kPoints + x) * point_stride + i);
    };
    const auto write = [&](int y, int x, Vector value) FERRULE_LAMBDA {
      if (y < height && x < width) {
        const int64_t pixel = y * image_width + x;
        value = hn::Add(value, bias);
        if (residual != nullptr) {
          value = hn::Add(value, lanes.load(residual + pixel * residual_stride + i));
        }
        lanes.store(activation.bound(value), output + pixel * output_stride + i);
      }
    };
    transform_square<kPoints, Form::kOutputs, Form::output>(read, write);
  });
  for (int64_t y = 0; y < height; ++y) {
    activation.second_pass(output + y * image_width * output_stride, output_stride, width,
                           channels);
  }
}

template <typename Form>
inline constexpr WinogradTransforms kWinogradTransforms = {
    winograd_weights<Form>, winograd_input<Form>, winograd_output<Form>};

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
