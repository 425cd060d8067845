// Data movement that would otherwise force a value out of the channels-last layout, or copy it.

#include <algorithm>
#include <utility>

#include "cpu/steps/steps.h"
#include "ops/operator.h"

namespace ferrule::cpu {
namespace {

/// A Transpose that the change of layout has already done.
class Relabel final : public Kernel {
 public:
  explicit Relabel(ElementType element) : element_(element) {}

  bool is_view(const Geometry& /*geometry*/) const override { return true; }

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const size_t bytes = element_count(geometry.outputs[0]) * element_size(element_);
    return make_routine(
        0, [bytes](const Call& call) { std::copy_n(call.inputs[0], bytes, call.outputs[0]); });
  }

 private:
  ElementType element_;
};

/// Whether the output's axes are stored in the same order as the input's axes that they come from.
bool keeps_stored_order(std::span<const int64_t> permutation, Layout input, Layout output) {
  for (size_t axis = 0; axis < permutation.size(); ++axis) {
    if (permutation[axis] < 0 || input.stored_axis(permutation[axis]) != output.stored_axis(axis)) {
      return false;
    }
  }
  return true;
}

/// For an operator whose inputs after the first are lists of sizes or scales.
Step with_plain_arguments(Step step) {
  for (Operand& argument : std::span(step.inputs).subspan(1)) {
    argument.layout = kPlain;
  }
  return step;
}

/// Where the axes that an operator works on are stored. If none is `given`, they are the first
/// `count`.
std::vector<int64_t> stored_axes(std::span<const int64_t> given, size_t count, Layout layout) {
  std::vector<int64_t> axes(given.empty() ? count : given.size());
  for (size_t index = 0; index < axes.size(); ++index) {
    const size_t axis =
        given.empty() ? index : resolve_axis(given[index], layout.channels_last_rank);
    axes[index] = static_cast<int64_t>(layout.stored_axis(axis));
  }
  return axes;
}

}  // namespace

MaybeStep transpose_step(const Compiler& compiler, const Node& node) {
  const std::span<const int64_t> permutation = node.attributes.integers("perm");
  const size_t rank = known_rank(node.output(0));
  const Layout input = compiler.layout(node.input(0));
  const Layout output = input.is_plain() ? Layout{rank} : kPlain;
  if (rank < 3 || permutation.size() != rank || !keeps_stored_order(permutation, input, output)) {
    return std::nullopt;
  }
  return Step{.name = "copy",
              .kernel = std::make_unique<Relabel>(node.input(0)->type.element),
              .nodes = {&node},
              .inputs = {{node.input(0), input}},
              .outputs = {{node.output(0), output}}};
}

MaybeStep parts_step(const Compiler& compiler, const Node& node) {
  const size_t rank = known_rank(node.output(0));
  if (rank == 0) {
    return std::nullopt;
  }
  const auto is_channels_last = [&](const Value* input) {
    return rank >= 3 && compiler.layout(input) == Layout{rank};
  };
  const Layout layout =
      std::ranges::any_of(node.inputs(), is_channels_last) ? Layout{rank} : kPlain;
  Attributes attributes = node.attributes;
  const size_t axis = layout.stored_axis(resolve_axis(attributes.integer("axis", 0), rank));
  attributes.set("axis", static_cast<int64_t>(axis));
  Step step = layout.is_plain() ? portable_step(node) : portable_step(node, layout, attributes);
  if (node.op == "Split") {
    return with_plain_arguments(std::move(step));
  }
  step.joins_along = axis;
  return step;
}

MaybeStep scatter_step(const Compiler& /*compiler*/, const Node& node) {
  Step step = portable_step(node);
  step.may_overwrite = 1;  // Its kernel does not copy a cache onto itself.
  return step;
}

MaybeStep resize_step(const Compiler& compiler, const Node& node) {
  const size_t rank = known_rank(node.output(0));
  const Layout layout{rank};
  if (rank < 3 || compiler.layout(node.input(0)) != layout) {
    return std::nullopt;
  }
  Attributes attributes = node.attributes;
  attributes.set("axes", stored_axes(node.attributes.integers("axes"), rank, layout));
  return with_plain_arguments(portable_step(node, layout, attributes));
}

MaybeStep border_step(const Compiler& compiler, const Node& node) {
  constexpr size_t kAxes = 3;  // The input that both operators take them from.
  const size_t rank = known_rank(node.input(0));
  const Layout layout{rank};
  const Tensor* given = compiler.weight(node.input(kAxes));
  if (rank < 3 || compiler.layout(node.input(0)) != layout || known_rank(node.output(0)) != rank ||
      (node.input(kAxes) != nullptr && (given == nullptr || given->size() == 0))) {
    return std::nullopt;
  }
  // By default Pad works on all axes, and Slice on as many as it has starts.
  const std::optional<Dims>& starts = node.input(1)->type.shape;
  const Dim count = node.op == "Pad" ? Dim(rank) : starts ? product(*starts) : Dim::unknown();
  if (given == nullptr && !count.is_known()) {
    return std::nullopt;
  }
  const std::vector<int64_t> axes = given != nullptr ? stored_axes(given->integers(), 0, layout)
                                                     : stored_axes({}, count.value(), layout);
  const Tensor argument(ElementType::kInt64, {std::ssize(axes)});
  std::ranges::copy(axes, argument.data<int64_t>());
  return with_plain_arguments(portable_step(node, layout, kAxes, argument));
}

}  // namespace ferrule::cpu
