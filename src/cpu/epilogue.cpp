#include "cpu/epilogue.h"

#include <cmath>
#include <limits>

namespace ferrule::cpu {
namespace {

using kernels::Activation;

std::optional<float> clip_bound(const Compiler& compiler, const Value* bound, float fallback) {
  if (bound == nullptr) {
    return fallback;
  }
  const Tensor* data = compiler.weight(bound);
  if (data == nullptr || data->size() != 1 || std::isnan(data->number())) {
    return std::nullopt;
  }
  return static_cast<float>(data->number());
}

bool is_bias(const Tensor* data, const Value& result, int64_t columns) {
  const size_t least_rank = result.type.shape ? result.type.shape->size() : 1;
  return data != nullptr && data->rank() >= 1 && data->rank() <= least_rank &&
         data->size() == columns && data->shape().back() == columns;
}

}  // namespace

std::optional<Activation> activation_of(const Compiler& compiler, const Node& node) {
  if (node.input(0) == nullptr || node.input(0)->type.element != ElementType::kFloat32) {
    return std::nullopt;
  }
  for (const auto& [op, kind] : {std::pair{"Relu", Activation::kRelu},
                                 {"Sigmoid", Activation::kSigmoid},
                                 {"Tanh", Activation::kTanh},
                                 {"HardSwish", Activation::kHardSwish},
                                 {"Exp", Activation::kExp},
                                 {"Erf", Activation::kErf},
                                 {"Log", Activation::kLog},
                                 {"Sin", Activation::kSin},
                                 {"Cos", Activation::kCos}}) {
    if (node.op == op) {
      return Activation{kind};
    }
  }
  const Attributes& attributes = node.attributes;
  if (node.op == "Gelu") {
    const bool exact = attributes.string("approximate", "none") == "none";
    return Activation{exact ? Activation::kGelu : Activation::kGeluTanh};
  }
  if (node.op == "Swish") {
    return Activation{Activation::kSwish, attributes.real("alpha", 1)};
  }
  if (node.op == "LeakyRelu") {
    return Activation{Activation::kLeakyRelu, attributes.real("alpha", 0.01F)};
  }
  if (node.op == "HardSigmoid") {
    return Activation{Activation::kHardSigmoid, attributes.real("alpha", 0.2F),
                      attributes.real("beta", 0.5F)};
  }
  if (node.op == "Clip") {
    constexpr float kInfinity = std::numeric_limits<float>::infinity();
    const std::optional<float> low = clip_bound(compiler, node.input(1), -kInfinity);
    const std::optional<float> high = clip_bound(compiler, node.input(2), kInfinity);
    if (low && high) {
      return Activation{Activation::kClip, *low, *high};
    }
  }
  return std::nullopt;
}

const Value* partner(const Node* node, std::string_view op, const Value* value) {
  if (node == nullptr || node->op != op) {
    return nullptr;
  }
  return node->input(node->input(0) == value ? 1 : 0);
}

Step Chain::step(Layout input_layout, Layout layout) const {
  return {.nodes = nodes,
          .inputs = {{head().input(0), input_layout}, {bias}, {residual, layout}},
          .outputs = {{result(), layout}},
          .may_overwrite = 1U << kResidual,
          .same_shape = {head().output(0), residual != nullptr ? residual : result(), result()}};
}

void extend_chain(const Compiler& compiler, Chain& chain, std::optional<int64_t> columns,
                  Taken& taken) {
  const auto next = [&]() -> const Node* {
    const Node* reader = compiler.sole_reader(chain.result());
    return taken.contains(reader) ? nullptr : reader;
  };
  const auto take_next = [&] { taken.insert(chain.nodes.emplace_back(next())); };

  const Value* added = partner(next(), "Add", chain.result());
  if (chain.bias == nullptr && columns &&
      is_bias(compiler.weight(added), *chain.result(), *columns)) {
    chain.bias = added;
    take_next();
    added = partner(next(), "Add", chain.result());
  }
  if (added != nullptr && added->type.shape && added->type == chain.result()->type) {
    chain.residual = added;
    take_next();
  }
  if (const Node* node = next(); node != nullptr && node->input(0) == chain.result()) {
    if (const std::optional<Activation> activation = activation_of(compiler, *node)) {
      chain.activation = *activation;
      take_next();
    }
  }
}

}  // namespace ferrule::cpu
