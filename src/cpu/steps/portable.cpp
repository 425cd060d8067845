#include <algorithm>
#include <utility>

#include "cpu/steps/steps.h"
#include "ops/operator.h"

namespace ferrule::cpu {
namespace {

/// Tensors of fixed shapes, which are pointed at each run's memory.
class Views {
 public:
  /// Where `replacements` has a tensor, that stands for the value.
  Views(const Values& values, std::span<const Shape> shapes,
        std::span<const Tensor> replacements = {})
      : data_(shapes.size()), present_(shapes.size()) {
    for (size_t index = 0; index < shapes.size(); ++index) {
      if (index < replacements.size() && replacements[index]) {
        data_[index] = replacements[index];
        present_[index] = &data_[index];
      } else if (index < values.size() && values[index] != nullptr) {
        pointed_.push_back(index);
        data_[index] = Tensor::borrow(values[index]->type.element, shapes[index], nullptr);
        present_[index] = &data_[index];
      }
    }
  }

  std::span<Datum* const> at(std::span<std::byte* const> memory) {
    for (const size_t index : pointed_) {
      present_[index]->tensor().point_at(memory[index]);
    }
    return present_;
  }

 private:
  std::vector<Datum> data_;
  std::vector<Datum*> present_;
  SmallVector<size_t, 8> pointed_;
};

class Portable final : public Kernel {
 public:
  Portable(const Node& node, std::shared_ptr<const Operator> rules,
           std::vector<Tensor> replacements = {})
      : node_(node), rules_(std::move(rules)), replacements_(std::move(replacements)) {}

  bool is_view(const Geometry& /*geometry*/) const override { return node_.spec->is(kView); }

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    return make_routine(
        0, [this, inputs = Views(node_.inputs(), geometry.inputs, replacements_),
            outputs = Views(node_.outputs(), geometry.outputs)](const Call& call) mutable {
          RunContext context(inputs.at(call.inputs), outputs.at(call.outputs), call.team);
          rules_->run(context);
        });
  }

 private:
  const Node& node_;
  std::shared_ptr<const Operator> rules_;
  std::vector<Tensor> replacements_;  // Of inputs.
};

}  // namespace

Step tuned_step(std::string_view name, std::unique_ptr<Kernel> kernel, const Node& node,
                Layout layout) {
  Step step{.name = name, .kernel = std::move(kernel), .nodes = {&node}};
  for (const Value* input : node.inputs()) {
    step.inputs.push_back({input, layout});
  }
  for (const Value* output : node.outputs()) {
    step.outputs.push_back({output, layout});
  }
  step.may_overwrite = node.spec->is(kElementwise) ? ~0U : 0U;
  return step;
}

Step portable_step(const Node& node, Layout layout) {
  return tuned_step("portable", std::make_unique<Portable>(node, node.rules), node, layout);
}

Step portable_step(const Node& node, Layout layout, Attributes attributes) {
  // Operators are made from nodes, so make one that differs only in its attributes.
  Graph graph;
  Node& variant = graph.add_node(node.op, Values(node.inputs().size()), node.outputs().size());
  variant.opset = node.opset;
  variant.attributes = std::move(attributes);
  std::shared_ptr<const Operator> rules(node.spec->create(variant));
  return tuned_step("portable", std::make_unique<Portable>(node, std::move(rules)), node, layout);
}

Step portable_step(const Node& node, Layout layout, size_t input, Tensor replacement) {
  std::vector<Tensor> replacements(input + 1);
  replacements[input] = std::move(replacement);
  auto kernel = std::make_unique<Portable>(node, node.rules, std::move(replacements));
  Step step = tuned_step("portable", std::move(kernel), node, layout);
  step.inputs.resize(std::max(step.inputs.size(), input + 1));
  step.inputs[input] = {};
  return step;
}

}  // namespace ferrule::cpu
