#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace ferrule {

/// Unlike std::complex, its product has no special cases for infinities, which cost a call.
struct Complex {
  double real = 0;
  double imaginary = 0;

  Complex conjugate() const { return {real, -imaginary}; }

  friend Complex operator+(Complex a, Complex b) {
    return {a.real + b.real, a.imaginary + b.imaginary};
  }
  friend Complex operator-(Complex a, Complex b) {
    return {a.real - b.real, a.imaginary - b.imaginary};
  }
  friend Complex operator*(Complex a, double b) { return {a.real * b, a.imaginary * b}; }
  friend Complex operator*(Complex a, Complex b) {
    return {a.real * b.real - a.imaginary * b.imaginary,
            a.real * b.imaginary + a.imaginary * b.real};
  }
};

/// The forward Fourier transform of one length, any length, in O(n log n). Threads may share it.
class Fft {
 public:
  /// With `is_real`, imaginary parts are promised to be zero, which halves the work on even
  /// lengths.
  explicit Fft(int64_t length, bool is_real = false);

  int64_t scratch_size() const;

  /// In place.
  void transform(std::span<Complex> data, std::span<Complex> scratch) const;

 private:
  enum class Method { kPasses, kHalves, kChirp };

  void by_passes(std::span<Complex> data, std::span<Complex> scratch) const;
  void by_halves(std::span<Complex> data, std::span<Complex> scratch) const;
  void by_chirp(std::span<Complex> data, std::span<Complex> scratch) const;

  int64_t length_;
  Method method_ = Method::kPasses;
  std::vector<int> radices_;
  /// The roots of unity, or for `kChirp` the chirp.
  std::vector<Complex> twiddles_;
  /// For `kChirp`, the spectrum of what the signal is convolved with.
  std::vector<Complex> filter_;
  /// The transform of another length that `kHalves` and `kChirp` rest on.
  std::unique_ptr<const Fft> inner_;
};

/// `count` zeros. Touching that much new memory can take long, so it checks for cancellation.
std::vector<Complex> zeroed(int64_t count);

}  // namespace ferrule
