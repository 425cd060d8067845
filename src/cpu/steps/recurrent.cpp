// RNN, GRU and LSTM with constant weights, which are packed at load.

#include <algorithm>
#include <array>
#include <optional>
#include <utility>
#include <vector>

#include "cpu/steps/float_weights.h"
#include "cpu/steps/steps.h"
#include "kernels/elementwise.h"
#include "kernels/gemm.h"
#include "ops/recurrent/recurrence.h"

namespace ferrule::cpu {
namespace {

using enum RecurrentSettings::Input;

std::optional<kernels::Activation> tuned_form(const GateFunction& function) {
  using kernels::Activation;
  switch (function.kind) {
    case GateFunction::kSigmoid: return Activation{Activation::kSigmoid};
    case GateFunction::kTanh: return Activation{Activation::kTanh};
    default: return std::nullopt;  // The others are rare, or too simple to gain.
  }
}

class Recurrent final : public Kernel, private RecurrentArithmetic<float> {
 public:
  Recurrent(const Compiler& compiler, const RecurrentSettings& settings, const Tensor& w,
            const Tensor& r)
      : simd_(compiler.simd()), settings_(settings), hidden_(r.shape()[2]) {
    for (int64_t direction = 0; direction < settings.directions(); ++direction) {
      parts_[direction] = {pack(compiler, w, direction, WeightPart::kInput),
                           pack(compiler, r, direction, WeightPart::kState),
                           pack(compiler, r, direction, WeightPart::kCandidate)};
    }
  }

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const Shape& x = geometry.inputs[kX];
    const RecurrentSizes sizes = {x[0], x[1], x[2], hidden_};
    const size_t scratch = recurrence_scratch(settings_, sizes) * sizeof(float);
    return make_routine(scratch, [this, sizes](const Call& call) {
      const auto output = [&](size_t index) {
        return index < call.outputs.size() ? call.output(index) : nullptr;
      };
      run_recurrence<float>(call.team, settings_, sizes,
                            {call.input(kX), call.input(kBias), call.input<int32_t>(kLengths),
                             call.input(kInitialState), call.input(kInitialCell),
                             call.input(kPeepholes), output(0), output(1), output(2)},
                            *this, reinterpret_cast<float*>(call.scratch));
    });
  }

 private:
  PackedFloats pack(const Compiler& compiler, const Tensor& weights, int64_t direction,
                    WeightPart part) const {
    const IndexRange rows = rows_of(part, settings_, hidden_);
    if (rows.size() == 0) {
      return {};
    }
    const int64_t depth = weights.shape()[2];
    float* first = weights.data<float>() + (direction * weights.shape()[1] + rows.begin) * depth;
    const Tensor matrix = Tensor::borrow(ElementType::kFloat32, {rows.size(), depth}, first);
    return pack_floats(compiler, matrix, /*is_transposed=*/true);
  }

  void product(Team& team, int64_t direction, WeightPart part, const float* a, int64_t rows,
               float* c) const override {
    kernels::Gemm problem = parts_[direction][static_cast<size_t>(part)].product();
    problem.rows = rows;
    problem.a = a;
    problem.c = c;
    kernels::gemm(simd_, team, problem);
  }

  void activate(const GateFunction& function, float* values, int64_t count) const override {
    if (const std::optional<kernels::Activation> tuned = tuned_form(function)) {
      Team alone;
      kernels::activate(simd_, alone, *tuned, values, count, values);
    } else {
      function.apply(values, count);
    }
  }

  const kernels::Kernels& simd_;
  RecurrentSettings settings_;
  int64_t hidden_;
  std::array<std::array<PackedFloats, 3>, 2> parts_;  // By direction and by `WeightPart`.
};

}  // namespace

MaybeStep recurrent_step(const Compiler& compiler, const Node& node) {
  // A node whose shape rule failed, as it may in a branch, has no shapes: a run will report it.
  const auto is_checked = [](const Value* value) { return value && value->type.shape; };
  if (!is_float32(node.input(kX)) || std::ranges::none_of(node.outputs(), is_checked)) {
    return std::nullopt;
  }
  const RecurrentSettings settings(node);
  std::vector<size_t> packed = {kW, kR};
  if (settings.is_quantized) {
    packed.insert(packed.end(), {kWScale, kWZero, kRScale, kRZero});
  }
  const auto weight = [&](size_t index) { return compiler.weight(node.input(index)); };
  if (!std::ranges::all_of(packed, [&](size_t at) { return weight(at) && weight(at)->size(); })) {
    return std::nullopt;
  }
  const auto as_floats = [&](size_t index, size_t scale) {
    return settings.is_quantized
               ? dequantized_weights(*weight(index), *weight(scale), *weight(scale + 1))
               : *weight(index);
  };
  auto kernel = std::make_unique<Recurrent>(compiler, settings, as_floats(kW, kWScale),
                                            as_floats(kR, kRScale));
  Step step = tuned_step("packed recurrence", std::move(kernel), node);
  for (const size_t index : packed) {
    step.inputs[index] = {};
  }
  return step;
}

}  // namespace ferrule::cpu
