#include "ops/signal/fft.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numbers>

#include "base/cancellation.h"

namespace ferrule {
namespace {

Complex times_minus_i(Complex z) {
  return {z.imaginary, -z.real};
}

/// exp(-2 pi i k / n) for each k below n. Plans are made anew in each run, so most are products of
/// two that took a sine and a cosine.
std::vector<Complex> roots_of_unity(int64_t n) {
  constexpr int64_t kStride = 32;
  std::vector<Complex> roots = zeroed(n);
  Checkpoints checkpoints;
  for (int64_t k = 0; k < n; ++k) {
    checkpoints.pass();
    if (k < kStride || k % kStride == 0) {
      const double angle = -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(n);
      roots[k] = {std::cos(angle), std::sin(angle)};
    } else {
      roots[k] = roots[k - k % kStride] * roots[k % kStride];
    }
  }
  return roots;
}

/// The transform of a few points. `unit` holds the roots of unity of that order.
template <int kRadix>
std::array<Complex, kRadix> butterfly(const std::array<Complex, kRadix>& x,
                                      const std::array<Complex, kRadix>& unit) {
  if constexpr (kRadix == 2) {
    return {x[0] + x[1], x[0] - x[1]};
  } else if constexpr (kRadix == 4) {
    const Complex turned = times_minus_i(x[1] - x[3]);
    return {(x[0] + x[2]) + (x[1] + x[3]), (x[0] - x[2]) + turned, (x[0] + x[2]) - (x[1] + x[3]),
            (x[0] - x[2]) - turned};
  } else {
    // Points j and -j share a cosine and have opposite sines, and so do results k and -k.
    std::array<Complex, kRadix> y{x[0]};
#pragma GCC unroll 3
    for (int k = 1; k <= kRadix / 2; ++k) {
      y[0] = y[0] + (x[k] + x[kRadix - k]);
      Complex even = x[0];
      Complex odd;
#pragma GCC unroll 3
      for (int j = 1; j <= kRadix / 2; ++j) {
        even = even + (x[j] + x[kRadix - j]) * unit[j * k % kRadix].real;
        odd = odd + (x[j] - x[kRadix - j]) * unit[j * k % kRadix].imaginary;
      }
      y[k] = even - times_minus_i(odd);
      y[kRadix - k] = even + times_minus_i(odd);
    }
    return y;
  }
}

/// One pass of Stockham's algorithm, which needs no reordering at the end. The data is `count`
/// interleaved signals, and each becomes `kRadix` shorter ones.
template <int kRadix>
void split_signals(std::span<const Complex> roots, int64_t count, const Complex* from,
                   Complex* to) {
  const int64_t part = std::ssize(roots) / kRadix;
  std::array<Complex, kRadix> unit;
  for (int k = 0; k < kRadix; ++k) {
    unit[k] = roots[k * part];
  }
  Checkpoints checkpoints;
  for (int64_t start = 0; start < part; start += count) {
    checkpoints.pass(count);
    for (int64_t signal = 0; signal < count; ++signal) {
      std::array<Complex, kRadix> points;
#pragma GCC unroll 7
      for (int k = 0; k < kRadix; ++k) {
        points[k] = from[start + signal + k * part];
      }
      points = butterfly<kRadix>(points, unit);
      Complex* results = to + start * kRadix + signal;
      results[0] = points[0];
#pragma GCC unroll 7
      for (int k = 1; k < kRadix; ++k) {
        results[k * count] = points[k] * roots[start * k];
      }
    }
  }
}

}  // namespace

std::vector<Complex> zeroed(int64_t count) {
  std::vector<Complex> values;
  values.reserve(count);
  while (std::ssize(values) < count) {
    check_cancelled();
    values.resize(std::min(std::ssize(values) + Checkpoints::kWorkBetweenChecks, count));
  }
  return values;
}

Fft::Fft(int64_t length, bool is_real) : length_(length) {
  if (is_real && length % 2 == 0) {
    method_ = Method::kHalves;
    inner_ = std::make_unique<Fft>(length / 2);
    twiddles_ = roots_of_unity(length);
    return;
  }
  int64_t rest = length;
  for (const int radix : {4, 2, 3, 5, 7}) {
    for (; rest % radix == 0; rest /= radix) {
      radices_.push_back(radix);
    }
  }
  if (rest == 1) {
    twiddles_ = roots_of_unity(length);
    return;
  }

  method_ = Method::kChirp;
  const std::vector<Complex> roots = roots_of_unity(2 * length);
  filter_ = zeroed(static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length - 1))));
  const double scale = 1 / static_cast<double>(filter_.size());
  Checkpoints checkpoints;
  for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k + 1) % (2 * length), ++k) {
    checkpoints.pass();
    twiddles_.push_back(roots[square]);
    filter_[k] = roots[square].conjugate() * scale;
    filter_[(filter_.size() - k) % filter_.size()] = filter_[k];
  }
  inner_ = std::make_unique<Fft>(std::ssize(filter_));
  std::vector<Complex> scratch = zeroed(inner_->scratch_size());
  inner_->transform(filter_, scratch);
}

int64_t Fft::scratch_size() const {
  return inner_ ? inner_->length_ + inner_->scratch_size() : length_;
}

void Fft::transform(std::span<Complex> data, std::span<Complex> scratch) const {
  switch (method_) {
    case Method::kPasses: return by_passes(data, scratch);
    case Method::kHalves: return by_halves(data, scratch);
    case Method::kChirp: return by_chirp(data, scratch);
  }
}

void Fft::by_passes(std::span<Complex> data, std::span<Complex> scratch) const {
  Complex* from = data.data();
  Complex* to = scratch.data();
  int64_t count = 1;
  for (const int radix : radices_) {
    switch (radix) {
      case 2: split_signals<2>(twiddles_, count, from, to); break;
      case 3: split_signals<3>(twiddles_, count, from, to); break;
      case 4: split_signals<4>(twiddles_, count, from, to); break;
      case 5: split_signals<5>(twiddles_, count, from, to); break;
      default: split_signals<7>(twiddles_, count, from, to); break;
    }
    count *= radix;
    std::swap(from, to);
  }
  if (from != data.data()) {
    std::copy_n(from, length_, data.begin());
  }
}

// The even and the odd samples go through one transform as real and imaginary parts. Their spectra
// are then told apart by symmetry.
void Fft::by_halves(std::span<Complex> data, std::span<Complex> scratch) const {
  const int64_t half = length_ / 2;
  const std::span<Complex> pairs = scratch.first(half);
  for (int64_t k = 0; k < half; ++k) {
    pairs[k] = {data[2 * k].real, data[2 * k + 1].real};
  }
  inner_->transform(pairs, scratch.subspan(half));
  for (int64_t k = 0; k < half; ++k) {
    const Complex mirrored = pairs[k == 0 ? 0 : half - k].conjugate();
    const Complex even = (pairs[k] + mirrored) * 0.5;
    const Complex odd = times_minus_i(pairs[k] - mirrored) * 0.5 * twiddles_[k];
    data[k] = even + odd;
    data[half + k] = even - odd;
  }
}

// Bluestein's algorithm, for lengths with a large prime factor. As 2jk = j^2 + k^2 - (k - j)^2, the
// transform is a convolution with a chirp, and a convolution can be padded to a power of two.
void Fft::by_chirp(std::span<Complex> data, std::span<Complex> scratch) const {
  const std::span<Complex> padded = scratch.first(filter_.size());
  const std::span<Complex> rest = scratch.subspan(filter_.size());
  for (int64_t k = 0; k < std::ssize(padded); ++k) {
    padded[k] = k < length_ ? data[k] * twiddles_[k] : Complex();
  }
  inner_->transform(padded, rest);
  // The inverse transform is the forward one between two conjugations.
  for (size_t k = 0; k < padded.size(); ++k) {
    padded[k] = (padded[k] * filter_[k]).conjugate();
  }
  inner_->transform(padded, rest);
  for (int64_t k = 0; k < length_; ++k) {
    data[k] = padded[k].conjugate() * twiddles_[k];
  }
}

}  // namespace ferrule
