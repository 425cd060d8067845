#pragma once

#include <cstdint>

namespace ferrule::kernels {

/// A function of one element. Each is within 4e-7 of the true value:
/// relatively, except for the two GELUs and Swish, where that is relative to the argument. A result
/// too small for a normal float may be zero.
struct Activation {
  enum Kind : uint8_t {
    kNone,
    kRelu,
    kClip,       ///< min(max(x, alpha), beta)
    kLeakyRelu,  ///< alpha * x where x is negative
    kSigmoid,
    kTanh,
    kHardSigmoid,  ///< alpha * x + beta, clipped to [0, 1]
    kHardSwish,    ///< x times the hard sigmoid with alpha 1/6 and beta 1/2
    kSwish,        ///< x * sigmoid(alpha * x); SiLU with the default alpha
    kGelu,
    kGeluTanh,
    kExp,
    kErf,
    kLog,
    kSin,
    kCos,
  };

  Kind kind = kNone;
  float alpha = 1;
  float beta = 0;
};

/// What a product or a convolution does to its result while that is still in the cache:
/// activation(result + bias + residual).
struct Epilogue {
  const float* bias = nullptr;      ///< One for each column or output channel; may be null.
  const float* residual = nullptr;  ///< Shaped like the output; may be null, or the output itself.
  int64_t residual_stride = 0;      ///< Between the residual's rows or pixels; 0 means dense.
  Activation activation;
};

}  // namespace ferrule::kernels
