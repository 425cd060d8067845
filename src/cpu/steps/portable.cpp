#include <utility>

#include "cpu/steps/steps.h"
#include "ops/operator.h"

namespace ferrule::cpu {
namespace {

/// Tensors of fixed shapes, which are pointed at each run's memory.
class Views {
 public:
  Views(const Values& values, std::span<const Shape> shapes)
      : data_(shapes.size()), present_(shapes.size()) {
    for (size_t index = 0; index < shapes.size(); ++index) {
      if (values[index] != nullptr) {
        data_[index] = Tensor::borrow(values[index]->type.element, shapes[index], nullptr);
        present_[index] = &data_[index];
      }
    }
  }

  std::span<Datum* const> at(std::span<std::byte* const> memory) {
    for (size_t index = 0; index < present_.size(); ++index) {
      if (present_[index] != nullptr) {
        present_[index]->tensor().point_at(memory[index]);
      }
    }
    return present_;
  }

 private:
  std::vector<Datum> data_;
  std::vector<Datum*> present_;
};

class Portable final : public Kernel {
 public:
  Portable(const Node& node, std::shared_ptr<const Operator> rules)
      : node_(node), rules_(std::move(rules)) {}

  bool is_view(const Geometry& /*geometry*/) const override { return node_.spec->is(kView); }

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    return make_routine(
        0, [this, inputs = Views(node_.inputs(), geometry.inputs),
            outputs = Views(node_.outputs(), geometry.outputs)](const Call& call) mutable {
          RunContext context(inputs.at(call.inputs), outputs.at(call.outputs), call.team);
          rules_->run(context);
        });
  }

 private:
  const Node& node_;
  std::shared_ptr<const Operator> rules_;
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

}  // namespace ferrule::cpu
