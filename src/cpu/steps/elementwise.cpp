// Element-wise operators, in whichever layout their inputs come.

#include "kernels/elementwise.h"

#include <utility>

#include "cpu/steps/steps.h"
#include "ops/strided_walk.h"

namespace ferrule::cpu {
namespace {

using kernels::Arithmetic;

class Activate final : public Kernel {
 public:
  Activate(const kernels::Kernels& simd, const kernels::Activation& activation)
      : simd_(simd), activation_(activation) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    return make_routine(0, [this, count = element_count(geometry.outputs[0])](const Call& call) {
      kernels::activate(simd_, call.team, activation_, call.input(0), count, call.output());
    });
  }

 private:
  const kernels::Kernels& simd_;
  kernels::Activation activation_;
};

class Combine final : public Kernel {
 public:
  Combine(const kernels::Kernels& simd, Arithmetic operation)
      : simd_(simd), operation_(operation) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const Shape& shape = geometry.outputs[0];
    const StridedWalk walk(shape, {broadcast_strides(geometry.inputs[0], shape.size()),
                                   broadcast_strides(geometry.inputs[1], shape.size())});
    return make_routine(0, [this, walk](const Call& call) {
      walk.for_each_run(call.team, 1, [&](const StridedWalk::Run& run) {
        kernels::combine(simd_, operation_, {call.input(0) + run.operands[0], walk.step(0) == 0},
                         {call.input(1) + run.operands[1], walk.step(1) == 0}, run.length,
                         call.output() + run.output);
      });
    });
  }

 private:
  const kernels::Kernels& simd_;
  Arithmetic operation_;
};

std::optional<Arithmetic> arithmetic_of(const Node& node) {
  for (const auto& [op, operation] : {std::pair{"Add", Arithmetic::kAdd},
                                      {"Sub", Arithmetic::kSubtract},
                                      {"Mul", Arithmetic::kMultiply},
                                      {"Div", Arithmetic::kDivide}}) {
    if (node.op == op && is_float32(node.input(0))) {
      return operation;
    }
  }
  return std::nullopt;
}

/// Channels last if an input of the output's rank is.
Layout layout_for(const Compiler& compiler, const Node& node) {
  const Layout layout{known_rank(node.output(0))};
  for (const Value* input : node.inputs()) {
    if (compiler.layout(input) == layout) {
      return layout;
    }
  }
  return kPlain;
}

}  // namespace

MaybeStep elementwise_step(const Compiler& compiler, const Node& node) {
  const Layout layout = layout_for(compiler, node);
  Step step = portable_step(node, layout);
  if (const std::optional<kernels::Activation> activation = activation_of(compiler, node)) {
    step.name = "activation";
    step.kernel = std::make_unique<Activate>(compiler.simd(), *activation);
  } else if (const std::optional<Arithmetic> operation = arithmetic_of(node)) {
    step.name = "arithmetic";
    step.kernel = std::make_unique<Combine>(compiler.simd(), *operation);
  }
  return step;
}

}  // namespace ferrule::cpu
