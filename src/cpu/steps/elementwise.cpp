// Element-wise operators, in whichever layout their inputs come.

#include <algorithm>
#include <utility>

#include "cpu/steps/quantization.h"
#include "cpu/steps/steps.h"
#include "kernels/formula.h"
#include "ops/merge_axes.h"

namespace ferrule::cpu {
namespace {

using kernels::Arithmetic;
using kernels::Term;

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

std::optional<Term> term_of(const Compiler& compiler, const Node& node) {
  if (node.output(0) == nullptr) {
    return std::nullopt;
  }
  if (const std::optional<kernels::Activation> activation = activation_of(compiler, node)) {
    return Term{.kind = Term::kActivation, .activation = *activation};
  }
  if (const std::optional<Arithmetic> operation = arithmetic_of(node)) {
    return Term{.kind = Term::kArithmetic, .arithmetic = *operation};
  }
  if (quantizes_to_bytes(&node)) {
    return Term{.kind = Term::kQuantize, .quantization = {.is_signed = is_int8(node.output(0))}};
  }
  if (dequantizes_bytes(&node)) {
    return Term{.kind = Term::kDequantize, .quantization = {.is_signed = is_int8(node.input(0))}};
  }
  return std::nullopt;
}

bool is_input(const Term& term) {
  return term.kind == Term::kNumbers || term.kind == Term::kCodes;
}

/// The step has an input for each term that is one, and a scale and a zero point for each that
/// converts, in the terms' order.
size_t step_inputs_of(const Term& term) {
  return is_input(term)                                                   ? 1
         : term.kind == Term::kQuantize || term.kind == Term::kDequantize ? 2
                                                                          : 0;
}

class BoundFormula final : public Routine {
 public:
  BoundFormula(const kernels::Kernels& simd, std::vector<Term> terms, const Geometry& geometry)
      : simd_(simd), terms_(std::move(terms)) {
    const Shape& output = geometry.outputs[0];
    size_t input = 0;
    for (const Term& term : terms_) {
      if (is_input(term)) {
        strides_.push_back(broadcast_strides(geometry.inputs[input], output.size()));
      }
      input += step_inputs_of(term);
    }
    shape_ = merge_axes(output, strides_, 2);
    auto strides = strides_.begin();
    for (Term& term : terms_) {
      term.strides = is_input(term) ? std::span<const int64_t>(*strides++) : term.strides;
    }
  }

  void run(const Call& call) override {
    size_t input = 0;
    for (Term& term : terms_) {
      if (is_input(term)) {
        term.data = call.inputs[input];
      } else if (step_inputs_of(term) > 0) {
        term.quantization = quantization_at(call, input, term.quantization.is_signed);
      }
      input += step_inputs_of(term);
    }
    kernels::evaluate_formula(simd_, call.team, terms_, shape_, call.outputs[0]);
  }

 private:
  const kernels::Kernels& simd_;
  std::vector<Term> terms_;
  Shape shape_;
  std::vector<Shape> strides_;
};

class Formula final : public Kernel {
 public:
  explicit Formula(const kernels::Kernels& simd) : simd_(simd) {}

  /// Appends the terms that compute a value, and their inputs to the step's.
  void add(const Compiler& compiler, const Value* value, Step& step, Layout layout) {
    const Node* node = value->producer();
    if (std::ranges::count(step.nodes, node) == 0) {
      terms_.push_back({is_bytes(value) ? Term::kCodes : Term::kNumbers});
      step.may_overwrite |= step.inputs.size() < 32 ? 1U << step.inputs.size() : 0;
      step.inputs.push_back({value, layout});
      return;
    }
    for (size_t index = 0; index < operand_count(*node); ++index) {
      add(compiler, node->input(index), step, layout);
    }
    if (step_inputs_of(terms_.emplace_back(*term_of(compiler, *node))) > 0) {
      step.inputs.insert(step.inputs.end(), {Operand{node->input(1)}, Operand{node->input(2)}});
    }
    step.same_shape.push_back(value);
  }

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    return std::make_unique<BoundFormula>(simd_, terms_, geometry);
  }

 private:
  const kernels::Kernels& simd_;
  std::vector<Term> terms_;
};

/// Channels last if an input of the output's rank is.
Layout layout_for(const Compiler& compiler, std::span<const Node* const> nodes) {
  const Layout layout{known_rank(nodes.back()->output(0))};
  for (const Node* node : nodes) {
    for (const Value* input : node->inputs()) {
      if (compiler.layout(input) == layout) {
        return layout;
      }
    }
  }
  return kPlain;
}

}  // namespace

bool is_term(const Compiler& compiler, const Node& node) {
  return term_of(compiler, node).has_value();
}

size_t operand_count(const Node& term) {
  return arithmetic_of(term) ? 2 : 1;
}

Step formula_step(const Compiler& compiler, const std::vector<const Node*>& tree) {
  const Layout layout = layout_for(compiler, tree);
  const Value* result = tree.back()->output(0);
  Step step{.name = "formula", .nodes = tree, .outputs = {{result, layout}}};
  auto kernel = std::make_unique<Formula>(compiler.simd());
  kernel->add(compiler, result, step, layout);
  step.kernel = std::move(kernel);
  return step;
}

Step portable_elementwise_step(const Compiler& compiler, const Node& node) {
  const Node* const alone = &node;
  return portable_step(node, layout_for(compiler, {&alone, 1}));
}

}  // namespace ferrule::cpu
