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
  explicit Portable(const Node& node) : node_(node) {}

  bool is_view(const Geometry& /*geometry*/) const override { return node_.spec->is(kView); }

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    return make_routine(
        0, [this, inputs = Views(node_.inputs(), geometry.inputs),
            outputs = Views(node_.outputs(), geometry.outputs)](const Call& call) mutable {
          RunContext context(inputs.at(call.inputs), outputs.at(call.outputs), call.team);
          node_.rules->run(context);
        });
  }

 private:
  const Node& node_;
};

}  // namespace

Step portable_step(const Node& node, Layout layout) {
  Step step{.name = "portable", .kernel = std::make_unique<Portable>(node), .nodes = {&node}};
  for (const Value* input : node.inputs()) {
    step.inputs.push_back({input, layout});
  }
  for (const Value* output : node.outputs()) {
    step.outputs.push_back({output, layout});
  }
  step.may_overwrite = node.spec->is(kElementwise) ? ~0U : 0U;
  return step;
}

}  // namespace ferrule::cpu
