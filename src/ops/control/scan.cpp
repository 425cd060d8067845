// Scan: a loop over the slices of some tensors, with states whose shapes stay the same.

#include <algorithm>
#include <array>
#include <functional>
#include <utility>
#include <vector>

#include "ops/control/bodies.h"
#include "ops/movement/copy.h"
#include "ops/movement/parts.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

using Tensors = std::vector<Tensor>;

/// How a scanned input is read, or a stacked output written.
struct Course {
  int64_t axis = 0;
  bool backwards = false;
};

std::vector<Course> courses(std::span<const int64_t> axes, std::span<const int64_t> directions,
                            size_t count) {
  for (const std::span<const int64_t> list : {axes, directions}) {
    require(list.empty() || list.size() == count, "expected {} axes or directions, got {}", count,
            list);
  }
  std::vector<Course> result(count);
  for (size_t index = 0; index < count; ++index) {
    const int64_t direction = directions.empty() ? 0 : directions[index];
    require(direction == 0 || direction == 1, "directions {} should be 0 or 1", directions);
    result[index] = {axes.empty() ? 0 : axes[index], direction == 1};
  }
  return result;
}

/// The type of a slice along an axis.
Type without_axis(Type type, int64_t axis) {
  if (type.shape) {
    type.shape->erase(type.shape->begin() + resolve_axis(axis, type.shape->size()));
  }
  return type;
}

/// What both forms of Scan do. The operands are the states and then the scanned inputs.
class ScanBase : public Operator {
 protected:
  ScanBase(const Node& node, size_t first_operand)
      : body_(find_body(node, "body")), first_operand_(first_operand) {
    const int64_t operands = std::ssize(node.inputs()) - node.captures - first_operand;
    const int64_t scanned = node.attributes.integer("num_scan_inputs");
    require(scanned >= 1 && scanned <= operands && operands - scanned <= std::ssize(node.outputs()),
            "num_scan_inputs is {}, which does not fit {} inputs and {} outputs", scanned, operands,
            node.outputs().size());
    states_ = operands - scanned;
    input_courses_.resize(scanned);
    output_courses_.resize(node.outputs().size() - states_);
  }

  /// Infers the body and describes the states. Returns the types of the results that are stacked.
  std::vector<Type> infer_body(InferContext& node, std::vector<Type> operands) const {
    for (size_t index = states_; index < operands.size(); ++index) {
      operands[index] = without_axis(operands[index], input_courses_[index - states_].axis);
    }
    std::vector<Type> results = node.bodies().infer(body_, operands);
    require_results(results, node.output_count());
    for (size_t index = 0; index < states_; ++index) {
      require_alike(operands[index], results[index], "state", index);
      node.output(index) = node.input(first_operand_ + index);
    }
    results.erase(results.begin(), results.begin() + states_);
    return results;
  }

  /// The length that the scanned inputs share.
  int64_t steps_of(const Tensors& operands) const {
    const int64_t steps = operands[states_].dimension(input_courses_[0].axis);
    for (size_t index = states_; index < operands.size(); ++index) {
      const int64_t other = operands[index].dimension(input_courses_[index - states_].axis);
      require(other == steps, "the scanned inputs have lengths {} and {}", steps, other);
    }
    return steps;
  }

  /// Scans the first `steps` slices, and leaves the final states in `operands`. Appends each turn's
  /// results to `stacks`.
  void scan(RunContext& node, Tensors& operands, int64_t steps,
            std::vector<Tensors>& stacks) const {
    std::vector<Datum> inputs(operands.size());
    for (int64_t turn = 0; turn < steps; ++turn) {
      node.team().check_cancelled();
      std::copy_n(operands.begin(), states_, inputs.begin());
      for (size_t index = states_; index < operands.size(); ++index) {
        const Course& course = input_courses_[index - states_];
        inputs[index] = take_item(node.team(), operands[index],
                                  resolve_axis(course.axis, operands[index].rank()),
                                  course.backwards ? steps - 1 - turn : turn);
      }
      const std::vector<Datum> results = node.bodies().run(body_, inputs);
      for (size_t index = 0; index < states_; ++index) {
        const Tensor& state = results[index].tensor();
        require(state.shape() == operands[index].shape(), "state {} changes shape from {} to {}",
                index, operands[index].shape(), state.shape());
        operands[index] = state;
      }
      for (size_t index = 0; index < stacks.size(); ++index) {
        stacks[index].push_back(results[states_ + index].tensor());
      }
    }
  }

  size_t body_;
  size_t first_operand_;
  size_t states_ = 0;
  std::vector<Course> input_courses_;
  std::vector<Course> output_courses_;
  mutable std::vector<Type> stacked_types_;  // Written only at load.
};

class Scan final : public ScanBase {
 public:
  explicit Scan(const Node& node) : ScanBase(node, 0) {
    const Attributes& attributes = node.attributes;
    input_courses_ = courses(attributes.integers("scan_input_axes"),
                             attributes.integers("scan_input_directions"), input_courses_.size());
    output_courses_ =
        courses(attributes.integers("scan_output_axes"),
                attributes.integers("scan_output_directions"), output_courses_.size());
  }

  void infer(InferContext& node) const override {
    std::vector<Type> operands;
    for (size_t index = 0; index < node.input_count(); ++index) {
      operands.push_back(node.input(index));
    }
    const std::optional<Dims>& scanned = operands[states_].shape;
    const Dim steps = scanned ? (*scanned)[resolve_axis(input_courses_[0].axis, scanned->size())]
                              : Dim::unknown();
    stacked_types_ = infer_body(node, operands);
    for (size_t index = 0; index < stacked_types_.size(); ++index) {
      stacked_types_[index] =
          stacked_type(stacked_types_[index], steps, output_courses_[index].axis);
      node.output(states_ + index) = stacked_types_[index];
    }
  }

  void run(RunContext& node) const override {
    Tensors operands;
    for (size_t index = 0; index < node.input_count(); ++index) {
      operands.push_back(node.input(index));
    }
    std::vector<Tensors> stacks(output_courses_.size());
    scan(node, operands, steps_of(operands), stacks);
    for (size_t index = 0; index < states_; ++index) {
      node.set_output(index, operands[index]);
    }
    for (size_t index = 0; index < stacks.size(); ++index) {
      const Course& course = output_courses_[index];
      if (course.backwards) {
        std::ranges::reverse(stacks[index]);
      }
      node.set_output(states_ + index, stacks[index].empty()
                                           ? empty_stack(stacked_types_[index])
                                           : stack(node.team(), stacks[index], course.axis));
    }
  }
};

/// The form of opset 8. Every operand has a batch axis first, and the first input may give each
/// sample a length of its own.
class BatchedScan final : public ScanBase {
 public:
  explicit BatchedScan(const Node& node) : ScanBase(node, 1) {
    input_courses_ = courses({}, node.attributes.integers("directions"), input_courses_.size());
  }

  void infer(InferContext& node) const override {
    std::vector<Type> operands;
    for (size_t index = 1; index < node.input_count(); ++index) {
      operands.push_back(without_axis(node.input(index), 0));
    }
    stacked_types_ = infer_body(node, operands);
    for (size_t index = 0; index < stacked_types_.size(); ++index) {
      Type& type = stacked_types_[index];
      type = stacked_type(type, Dim::unknown(), 0);
      node.output(states_ + index) = stacked_type(type, Dim::unknown(), 0);
    }
  }

  void run(RunContext& node) const override {
    const int64_t batch = node.input(1).dimension(0);
    for (size_t index = 0; index < node.input_count(); ++index) {
      require(!node.has_input(index) || node.input(index).dimension(0) == batch,
              "the inputs should all have a batch of {}", batch);
    }
    const int64_t steps = node.input(1 + states_).dimension(1);
    std::vector<Tensors> states(states_);
    std::vector<Tensors> stacks(output_courses_.size());
    for (int64_t sample = 0; sample < batch; ++sample) {
      node.team().check_cancelled();
      Tensors operands;
      for (size_t index = 1; index < node.input_count(); ++index) {
        operands.push_back(take_item(node.team(), node.input(index), 0, sample));
      }
      const int64_t length =
          node.has_input(0) ? take_item(node.team(), node.input(0), 0, sample).integer() : steps;
      require(length >= 0 && length <= steps_of(operands), "length {} is out of range for {} steps",
              length, steps);
      scan(node, operands, length, stacks);
      for (size_t index = 0; index < states_; ++index) {
        states[index].push_back(operands[index]);
      }
      for (Tensors& results : stacks) {
        results.resize((sample + 1) * steps);
      }
    }
    for (size_t index = 0; index < states_; ++index) {
      node.set_output(index,
                      batch > 0 ? stack(node.team(), states[index], 0) : node.input(1 + index));
    }
    for (size_t index = 0; index < stacks.size(); ++index) {
      node.set_output(states_ + index, padded_stack(node.team(), stacks[index],
                                                    stacked_types_[index], {batch, steps}));
    }
  }

 private:
  /// Stacks results along the two axes of `shape`, with zeros for the turns that were not taken.
  static Tensor padded_stack(Team& team, Tensors& results, const Type& type, Shape shape) {
    const auto is_taken = [](const Tensor& result) { return static_cast<bool>(result); };
    const auto taken = std::ranges::find_if(results, is_taken);
    if (taken == results.end()) {
      const Shape declared = empty_stack(type).shape();
      shape.append(declared.range(1, declared.size()));
      Tensor zeros(type.element, std::move(shape));
      fill_all(team, zero_of(type.element), zeros);
      return zeros;
    }
    const Tensor zeros(type.element, taken->shape());
    fill_all(team, zero_of(type.element), zeros);
    std::ranges::replace_if(results, std::not_fn(is_taken), zeros);
    shape.append(zeros.shape());
    return stack(team, results, 0).reshaped(std::move(shape));
  }
};

Operator* make_scan(const Node& node) {
  return node.opset < 9 ? make<BatchedScan>(node) : make<Scan>(node);
}

}  // namespace

OperatorTable scan_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "Scan",
       .create = make_scan,
       .inputs = {0, kAnyNumber},
       .most_outputs = kAnyNumber,
       .elements = kAnyElement,
       .traits = kDynamic},
  });
  return kTable;
}

}  // namespace ferrule
