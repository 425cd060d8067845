#pragma once

#include "kernels/simd/functions.h"
#include "kernels/simd/vector.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

/// Rows of elements, and where their results go.
struct Block {
  const float* input;
  float* output;
  int64_t stride;  ///< Between the rows of both.
  int64_t rows;
  int64_t columns;
};

template <typename Function>
HWY_INLINE void map_block(const Block block, const Function& function) {
  for (int64_t row = 0; row < block.rows; ++row) {
    const float* input = block.input + row * block.stride;
    float* output = block.output + row * block.stride;
    // The functions are long chains of dependent steps, so two run side by side.
    int64_t done = 0;
    for (; done + 2 * kLanes <= block.columns; done += 2 * kLanes) {
      const Vector first = function(load(input + done));
      const Vector second = function(load(input + done + kLanes));
      store(first, output + done);
      store(second, output + done + kLanes);
    }
    for_each_vector(block.columns - done, [&](int64_t i, auto lanes) FERRULE_LAMBDA {
      lanes.store(function(lanes.load(input + done + i)), output + done + i);
    });
  }
}

inline HWY_NOINLINE void activate_block(const Activation& activation, const Block& block) {
  const Vector alpha = splat(activation.alpha);
  const Vector beta = splat(activation.beta);
  switch (activation.kind) {
    case Activation::kNone: return map_block(block, [](Vector x) FERRULE_LAMBDA { return x; });
    case Activation::kRelu:
      return map_block(block, [](Vector x) FERRULE_LAMBDA { return at_least(x, zeros()); });
    case Activation::kClip:
      return map_block(block,
                       [&](Vector x) FERRULE_LAMBDA { return at_most(at_least(x, alpha), beta); });
    case Activation::kLeakyRelu:
      return map_block(block, [&](Vector x) FERRULE_LAMBDA {
        return hn::IfThenElse(hn::Lt(x, zeros()), hn::Mul(x, alpha), x);
      });
    case Activation::kSigmoid:
      return map_block(block, [](Vector x) FERRULE_LAMBDA { return sigmoid(x); });
    case Activation::kTanh:
      return map_block(block, [](Vector x) FERRULE_LAMBDA { return tanh(x); });
    case Activation::kHardSigmoid:
      return map_block(block,
                       [&](Vector x) FERRULE_LAMBDA { return hard_sigmoid(x, alpha, beta); });
    case Activation::kHardSwish:
      return map_block(block, [](Vector x) FERRULE_LAMBDA {
        return hn::Mul(x, hard_sigmoid(x, splat(1.0F / 6), splat(0.5F)));
      });
    case Activation::kSwish:
      return map_block(
          block, [&](Vector x) FERRULE_LAMBDA { return hn::Mul(x, sigmoid(hn::Mul(x, alpha))); });
    case Activation::kGelu:
      return map_block(block, [](Vector x) FERRULE_LAMBDA { return gelu(x); });
    case Activation::kGeluTanh:
      return map_block(block, [](Vector x) FERRULE_LAMBDA { return gelu_tanh(x); });
    case Activation::kExp: return map_block(block, [](Vector x) FERRULE_LAMBDA { return exp(x); });
    case Activation::kErf: return map_block(block, [](Vector x) FERRULE_LAMBDA { return erf(x); });
    case Activation::kLog: return map_block(block, [](Vector x) FERRULE_LAMBDA { return log(x); });
    case Activation::kSin:
      return map_block(block, [](Vector x) FERRULE_LAMBDA { return sine<false>(x); });
    case Activation::kCos:
      return map_block(block, [](Vector x) FERRULE_LAMBDA { return sine<true>(x); });
  }
}

inline void activate(const Activation& activation, const float* input, int64_t count,
                     float* output) {
  activate_block(activation, {input, output, 0, 1, count});
}

/// An activation as the fused kernels apply it. Relu and Clip are bounds on values that are still
/// in registers. The others are a second pass over what was just stored, which all kernels share.
class SplitActivation {
 public:
  explicit SplitActivation(const Activation& activation)
      : activation_(activation),
        has_ceiling_(activation.kind == Activation::kClip),
        has_floor_(has_ceiling_ || activation.kind == Activation::kRelu),
        has_second_pass_(!has_floor_ && activation.kind != Activation::kNone) {
    if (has_floor_) {
      floor_ = has_ceiling_ ? activation.alpha : 0;
      ceiling_ = has_ceiling_ ? activation.beta : kInfinity;
    }
  }

  HWY_INLINE bool has_floor() const { return has_floor_; }
  HWY_INLINE bool has_ceiling() const { return has_ceiling_; }
  HWY_INLINE bool has_second_pass() const { return has_second_pass_; }
  HWY_INLINE Vector raise(Vector value) const { return at_least(value, splat(floor_)); }
  HWY_INLINE Vector lower(Vector value) const { return at_most(value, splat(ceiling_)); }
  HWY_INLINE Vector bound(Vector value) const { return lower(raise(value)); }

  HWY_INLINE void second_pass(float* values, int64_t stride, int64_t rows, int64_t columns) const {
    if (has_second_pass_) {
      activate_block(activation_, {values, values, stride, rows, columns});
    }
  }

 private:
  const Activation& activation_;
  bool has_ceiling_;
  bool has_floor_;
  bool has_second_pass_;
  float floor_ = -kInfinity;
  float ceiling_ = kInfinity;
};

template <typename Function>
HWY_INLINE void combine_with(Operand a, Operand b, const Target target, const Function& function) {
  const int64_t columns = target.columns;
  for (int64_t row = 0; row < target.rows && columns > 0; ++row) {
    float* output = target.data + row * target.stride;
    const float* x = a.data + row * a.row_stride;
    const float* y = b.data + row * b.row_stride;
    const auto map = [&](const auto& result) FERRULE_LAMBDA {
      for_each_vector(columns, [&](int64_t i, auto lanes)
                                   FERRULE_LAMBDA { lanes.store(result(i, lanes), output + i); });
    };
    if (b.is_scalar) {
      const Vector first_x = splat(*x);
      const Vector first_y = splat(*y);
      map([&](int64_t i, auto lanes) FERRULE_LAMBDA {
        return function(a.is_scalar ? first_x : lanes.load(x + i), first_y);
      });
    } else if (a.is_scalar) {
      const Vector first_x = splat(*x);
      map([&](int64_t i, auto lanes)
              FERRULE_LAMBDA { return function(first_x, lanes.load(y + i)); });
    } else {
      map([&](int64_t i, auto lanes)
              FERRULE_LAMBDA { return function(lanes.load(x + i), lanes.load(y + i)); });
    }
  }
}

inline void combine(Arithmetic operation, Operand a, Operand b, const Target& target) {
  switch (operation) {
    case Arithmetic::kAdd:
      return combine_with(a, b, target,
                          [](Vector x, Vector y) FERRULE_LAMBDA { return hn::Add(x, y); });
    case Arithmetic::kSubtract:
      return combine_with(a, b, target,
                          [](Vector x, Vector y) FERRULE_LAMBDA { return hn::Sub(x, y); });
    case Arithmetic::kMultiply:
      return combine_with(a, b, target,
                          [](Vector x, Vector y) FERRULE_LAMBDA { return hn::Mul(x, y); });
    case Arithmetic::kDivide:
      return combine_with(a, b, target,
                          [](Vector x, Vector y) FERRULE_LAMBDA { return hn::Div(x, y); });
  }
}

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
