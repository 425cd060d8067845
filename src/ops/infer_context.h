#pragma once

#include <optional>
#include <span>
#include <vector>

#include "graph/fact.h"

namespace ferrule {

/// Ends a shape rule that asked for something that is not known yet. What it has set so far stands.
struct NotKnownYet {};

/// Lets the shape rule of a control-flow operator look into its bodies.
class BodyInference {
 public:
  /// The types of a body's outputs, given those of its own inputs. Captures are added for it.
  virtual std::vector<Type> infer(size_t body, std::span<const Type> inputs) = 0;

 protected:
  ~BodyInference() = default;
};

/// What a shape rule sees. The same rule runs at load, on whatever is known then, and again before
/// each new set of shapes is run, on concrete sizes. So whatever it checks, the kernel may assume.
///
/// Every output starts as a tensor of the first input's element type and of unknown shape. A rule
/// corrects the element types *first*, and then simply asks for the shapes and data that it needs:
/// if one is not known yet, the call throws `NotKnownYet`, which ends the rule quietly.
class InferContext {
 public:
  /// Null stands for an input or output that is left out.
  InferContext(std::span<const Fact* const> inputs, std::span<Fact* const> outputs,
               BodyInference* bodies = nullptr);

  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return outputs_.size(); }
  bool has_input(size_t index) const { return index < inputs_.size() && inputs_[index] != nullptr; }
  bool has_output(size_t index) const {
    return index < outputs_.size() && outputs_[index] != nullptr;
  }

  /// Throws an error if the input is left out.
  const Type& input(size_t index) const { return fact(index).type; }

  /// The shape of an input, which must be a tensor.
  const Dims& shape(size_t index) const;

  /// As above, for an input that must have this rank.
  const Dims& shape(size_t index, size_t rank) const;

  /// The data of an input that the operator lists in `sizes_from`.
  const Tensor& constant(size_t index) const;

  /// The integers of an input that the operator lists in `sizes_from`, which may be symbolic.
  Dims integers(size_t index) const;

  /// As above, when the rule needs the numbers themselves, as for axes.
  Shape known_integers(size_t index) const;

  /// All that is known of an input, for rules that can do something with less.
  const Fact& fact(size_t index) const;

  /// It is harmless to describe an output that is left out.
  Type& output(size_t index) { return has_output(index) ? outputs_[index]->type : unused_; }

  /// Tells later rules the elements of a small output of integers or bools. Only for operators that
  /// take part in shape arithmetic, and only when `contents` has exactly the output's elements.
  void set_contents(size_t index, std::optional<Dims> contents);

  /// Checks that the inputs from `first` up to `last`, where present, have one element type.
  void require_same_element(size_t first, size_t last) const;

  /// Checks the element type of an input, if it is present.
  void require_element(size_t index, ElementSet allowed) const;

  /// Only at load: a node that has bodies is not inferred again.
  BodyInference& bodies() const { return *bodies_; }

 private:
  std::span<const Fact* const> inputs_;
  std::span<Fact* const> outputs_;
  BodyInference* bodies_;
  Type unused_;
};

}  // namespace ferrule
