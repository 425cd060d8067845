// Branches and loops.

#include <algorithm>
#include <array>
#include <bitset>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ops/control/bodies.h"
#include "ops/movement/parts.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

bool is_true(const Datum& condition) {
  const Tensor& tensor = condition.tensor();
  require(tensor.size() == 1, "a condition should be one bool, but has shape {}", tensor.shape());
  return *tensor.data<bool>();
}

/// What is true of a value that has one of the two types.
Type either(Type a, const Type& b) {
  a.is_optional |= b.is_optional;
  if (!a.shape || !b.shape || a.shape->size() != b.shape->size()) {
    a.shape.reset();
    return a;
  }
  for (size_t axis = 0; axis < a.shape->size(); ++axis) {
    if ((*a.shape)[axis] != (*b.shape)[axis]) {
      (*a.shape)[axis] = Dim::unknown();
    }
  }
  return a;
}

class If final : public Operator {
 public:
  explicit If(const Node& node)
      : then_(find_body(node, "then_branch", 2)), else_(find_body(node, "else_branch", 2)) {}

  void infer(InferContext& node) const override {
    const std::vector<Type> if_true = node.bodies().infer(then_, {});
    const std::vector<Type> if_false = node.bodies().infer(else_, {});
    require_results(if_true, node.output_count());
    require_results(if_false, node.output_count());
    const Dims condition = node.fact(0).integers().value_or(Dims());
    const bool is_decided = condition.size() == 1 && condition[0].is_known();
    for (size_t index = 0; index < node.output_count(); ++index) {
      if (is_decided) {
        node.output(index) = condition[0] == 0 ? if_false[index] : if_true[index];
      } else {
        require_alike(if_true[index], if_false[index], "output", index);
        node.output(index) = either(if_true[index], if_false[index]);
      }
    }
  }

  void run(RunContext& node) const override {
    std::vector<Datum> results = node.bodies().run(is_true(node.datum(0)) ? then_ : else_, {});
    for (size_t index = 0; index < results.size(); ++index) {
      node.set_output(index, std::move(results[index]));
    }
  }

 private:
  size_t then_;
  size_t else_;
};

/// Finds what a loop's carried values keep of their first shapes from turn to turn. It assumes that
/// they keep all, and takes back what the body's results contradict: the rest holds by induction.
/// What was taken back stays so, or nested loops would take exponential time.
class CarriedShapes {
 public:
  void assume(const InferContext& node, std::span<Type> carried) {
    varying_.resize(carried.size());
    for (size_t index = 0; index < carried.size(); ++index) {
      std::optional<Dims>& shape = (carried[index] = node.input(2 + index)).shape;
      // The body is lowered when it is first inferred, which no guess may influence.
      if (!is_prepared_ || setbacks_ >= kMostSetbacks || varying_[index].rank) {
        shape.reset();
      }
      for (size_t axis = 0; shape && axis < shape->size(); ++axis) {
        (*shape)[axis] = varying_[index].axes[axis] ? Dim::unknown() : (*shape)[axis];
      }
    }
    is_prepared_ = true;
  }

  /// `results` are all of the body's, from its condition on.
  bool holds(std::span<const Type> carried, std::span<const Type> results) {
    bool all_hold = true;
    for (size_t index = 0; index < carried.size() && index + 1 < results.size(); ++index) {
      const std::optional<Dims>& before = carried[index].shape;
      const std::optional<Dims>& after = results[1 + index].shape;
      if (before && (!after || after->size() != before->size())) {
        varying_[index].rank = true;
        all_hold = false;
        continue;
      }
      for (size_t axis = 0; before && axis < before->size(); ++axis) {
        if (!varying_[index].axes[axis] && (*before)[axis] != (*after)[axis]) {
          varying_[index].axes[axis] = true;
          all_hold = false;
        }
      }
    }
    setbacks_ += all_hold ? 0 : 1;
    return all_hold;
  }

 private:
  static constexpr int kMostSetbacks = 4;

  struct Varying {
    bool rank = false;
    std::bitset<kMostDimensions> axes;
  };

  std::vector<Varying> varying_;
  bool is_prepared_ = false;
  int setbacks_ = 0;
};

/// The body takes the turn's number, the condition and the carried values. It gives the condition,
/// the carried values, and the results that are stacked.
class Loop final : public Operator {
 public:
  explicit Loop(const Node& node)
      : body_(find_body(node, "body")),
        turn_shape_(scalar_shape(*node.bodies[body_].graph, 0)),
        condition_shape_(scalar_shape(*node.bodies[body_].graph, 1)) {}

  void infer(InferContext& node) const override {
    std::vector<Type> inputs = {{ElementType::kInt64, to_dims(turn_shape_)},
                                {ElementType::kBool, to_dims(condition_shape_)}};
    inputs.resize(std::max<size_t>(node.input_count(), 2));
    std::vector<Type> results;
    do {
      carried_.assume(node, std::span(inputs).subspan(2));
      results = node.bodies().infer(body_, inputs);
    } while (!carried_.holds(std::span(inputs).subspan(2), results));
    const size_t carried = inputs.size() - 2;
    require_results(results, 1 + std::max(node.output_count(), carried));
    node.require_element(1, kBools);
    require_alike(inputs[1], results[0], "the body's output", 0);
    for (size_t index = 0; index < carried; ++index) {
      require_alike(inputs[2 + index], results[1 + index], "carried value", index);
      node.output(index) = either(results[1 + index], node.input(2 + index));
      node.output(index).is_optional = results[1 + index].is_optional;
    }
    const Dim turns = Dim::unknown();
    stacked_types_.clear();
    for (size_t index = carried; index < node.output_count(); ++index) {
      node.output(index) = stacked_types_.emplace_back(stacked_type(results[1 + index], turns, 0));
    }
  }

  void run(RunContext& node) const override {
    const int64_t most_turns = node.has_input(0) ? node.input(0).integer() : INT64_MAX;
    // The standard ignores the body's condition if the node has none. With no count either, only
    // that condition can end the loop.
    const bool heeds_condition = node.has_input(1) || !node.has_input(0);
    bool condition = !node.has_input(1) || is_true(node.datum(1));
    std::vector<Datum> inputs(2);
    for (size_t index = 2; index < node.input_count(); ++index) {
      inputs.push_back(node.datum(index));
    }
    const size_t carried = inputs.size() - 2;
    std::vector<std::vector<Tensor>> stacks(stacked_types_.size());
    for (int64_t turn = 0; turn < most_turns && (condition || !heeds_condition); ++turn) {
      node.team().check_cancelled();
      inputs[0] = Tensor::of<int64_t>({&turn, 1}, turn_shape_);
      inputs[1] = Tensor::of<bool>({&condition, 1}, condition_shape_);
      std::vector<Datum> results = node.bodies().run(body_, inputs);
      condition = is_true(results[0]);
      std::move(results.begin() + 1, results.begin() + 1 + carried, inputs.begin() + 2);
      for (size_t index = 0; index < stacks.size(); ++index) {
        stacks[index].push_back(results[1 + carried + index].tensor());
      }
    }
    for (size_t index = 0; index < carried; ++index) {
      node.set_output(index, std::move(inputs[2 + index]));
    }
    for (size_t index = 0; index < stacks.size(); ++index) {
      node.set_output(carried + index, stacks[index].empty()
                                           ? empty_stack(stacked_types_[index])
                                           : stack(node.team(), stacks[index], 0));
    }
  }

 private:
  /// Some exporters declare a body's scalars with shape [1], and rely on it.
  static Shape scalar_shape(const Graph& body, size_t input) {
    if (input >= body.inputs().size()) {
      return {};
    }
    const std::optional<Dims>& declared = body.inputs()[input]->type.shape;
    return declared && declared->size() == 1 ? Shape{1} : Shape();
  }

  size_t body_;
  Shape turn_shape_;
  Shape condition_shape_;
  // These are written only at load.
  mutable CarriedShapes carried_;
  mutable std::vector<Type> stacked_types_;
};

/// Runs the body on each item of one or more sequences. Tensors among the inputs go to every turn.
class SequenceMap final : public Operator {
 public:
  explicit SequenceMap(const Node& node) : body_(find_body(node, "body")) {}

  void infer(InferContext& node) const override {
    std::vector<Type> inputs;
    for (size_t index = 0; index < node.input_count(); ++index) {
      const Type& input = node.input(index);
      inputs.push_back(input.kind == Kind::kSequence ? Type{input.element} : input);
    }
    const std::vector<Type> results = node.bodies().infer(body_, inputs);
    require_results(results, node.output_count());
    for (size_t index = 0; index < results.size(); ++index) {
      node.output(index) = {.element = results[index].element, .kind = Kind::kSequence};
    }
  }

  void run(RunContext& node) const override {
    node.datum(0).require_kind(Kind::kSequence);
    const size_t length = node.datum(0).items().size();
    for (size_t index = 1; index < node.input_count(); ++index) {
      const Datum& input = node.datum(index);
      require(input.kind() != Kind::kSequence || input.items().size() == length,
              "input 0 has {} items, but input {} has {}", length, index, input.items().size());
    }
    std::vector<Datum> inputs(node.input_count());
    std::vector<std::vector<Datum>> outputs(node.output_count());
    for (size_t turn = 0; turn < length; ++turn) {
      node.team().check_cancelled();
      for (size_t index = 0; index < inputs.size(); ++index) {
        const Datum& input = node.datum(index);
        inputs[index] = (input.kind() == Kind::kSequence ? input.items()[turn] : input).tensor();
      }
      const std::vector<Datum> results = node.bodies().run(body_, inputs);
      for (size_t index = 0; index < outputs.size(); ++index) {
        outputs[index].emplace_back(results[index].tensor());
      }
    }
    for (size_t index = 0; index < outputs.size(); ++index) {
      node.set_output(index, Datum::sequence(std::move(outputs[index])));
    }
  }

 private:
  size_t body_;
};

}  // namespace

OperatorTable flow_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "If",
       .create = make<If>,
       .most_outputs = kAnyNumber,
       .elements = kBools,
       .traits = kDynamic},
      {.name = "Loop",
       .create = make<Loop>,
       .inputs = {0, kAnyNumber},
       .most_outputs = kAnyNumber,
       .elements = kAnyElement,
       .traits = kDynamic | kTakesAnyKind},
      {.name = "SequenceMap",
       .create = make<SequenceMap>,
       .inputs = {1, kAnyNumber},
       .most_outputs = kAnyNumber,
       .elements = kAnyElement,
       .traits = kDynamic | kTakesAnyKind},
  });
  return kTable;
}

}  // namespace ferrule
