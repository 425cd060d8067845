#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/team.h"
#include "kernels/activation.h"
#include "kernels/elementwise.h"
#include "kernels/kernels.h"
#include "kernels/quantization.h"

// Several element-wise operations in one pass over memory. Each rounds by itself, so the result is
// that of separate passes.

namespace ferrule::kernels {

/// A step of a formula, which works on a stack of operands.
struct Term {
  enum Kind : uint8_t {
    kNumbers,     ///< Pushes an input of floats.
    kCodes,       ///< Pushes an input of bytes.
    kArithmetic,  ///< Combines the top two.
    kActivation,
    kQuantize,  ///< Is the last term, or is followed by a `kDequantize`.
    kDequantize,
  };

  Kind kind = kNumbers;
  Arithmetic arithmetic = Arithmetic::kAdd;
  Activation activation;
  Quantization quantization;
  const void* data = nullptr;
  /// Of an input, for each axis of the shape. The last is 0 or 1. Only `kArithmetic` may take an
  /// input that is not dense.
  std::span<const int64_t> strides;
};

/// The most terms that are not inputs.
inline constexpr size_t kMostOperations = 12;

/// Writes a dense output of `shape`, whose rank is at least 2. It may be a dense input of the same
/// type.
void evaluate_formula(const Kernels& kernels, Team& team, std::span<const Term> terms,
                      std::span<const int64_t> shape, void* output);

}  // namespace ferrule::kernels
