#pragma once

#include <algorithm>
#include <cmath>

#include "harness.h"
#include "kernels/quantization.h"

namespace ferrule::kernels {

/// Random 8-bit integers that end at a fence.
class Codes {
 public:
  Codes(Dice& dice, int64_t count, bool is_signed)
      : memory_(std::vector<float>(count)), count_(count), is_signed_(is_signed) {
    std::generate_n(data(), count, [&] { return static_cast<uint8_t>(dice.between(0, 255)); });
  }

  uint8_t* data() const { return reinterpret_cast<uint8_t*>(memory_.data() + count_) - count_; }
  bool is_signed() const { return is_signed_; }

  int32_t operator[](int64_t index) const {
    const int32_t byte = data()[index];
    return is_signed_ && byte > 127 ? byte - 256 : byte;
  }

  void copy_to(float* output) const {
    for (int64_t index = 0; index < count_; ++index) {
      output[index] = static_cast<float>((*this)[index]);
    }
  }

 private:
  Fenced memory_;
  int64_t count_;
  bool is_signed_;
};

inline Quantization random_quantization(Dice& dice) {
  const bool is_signed = dice.one_in(2);
  return {.scale = dice.one_in(2) ? 0.25F : 0.02F + dice.floats(1, 0.01F)[0],
          .zero = static_cast<int32_t>(dice.between(0, 255)) - (is_signed ? 128 : 0),
          .is_signed = is_signed};
}

/// QuantizeLinear by its definition.
inline int32_t code_of(float number, const Quantization& quantization) {
  const double lowest = quantization.is_signed ? -128 : 0;
  const double code = double{std::nearbyint(number / quantization.scale)} + quantization.zero;
  return static_cast<int32_t>(std::isnan(code) ? lowest : std::clamp(code, lowest, lowest + 255));
}

}  // namespace ferrule::kernels
