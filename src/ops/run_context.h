#pragma once

#include <forward_list>
#include <span>
#include <string>
#include <vector>

#include "base/team.h"
#include "graph/datum.h"

namespace ferrule {

/// Lets a control-flow operator run its bodies.
class BodyRunner {
 public:
  /// Runs a body on its own inputs; captures are added for it. The results stay valid, and may
  /// share memory with the inputs.
  virtual std::vector<Datum> run(size_t body, std::span<const Datum> inputs) = 0;

 protected:
  ~BodyRunner() = default;
};

/// What a kernel sees. Inputs are never written to.
///
/// The outputs of an ordinary operator are already allocated, with the shapes that its rule gave,
/// and its kernel is not called if they are all empty. A `kDynamic` operator makes its own.
class RunContext {
 public:
  /// Null stands for an input or output that is left out.
  RunContext(std::span<const Datum* const> inputs, std::span<Datum* const> outputs, Team& team,
             BodyRunner* bodies = nullptr)
      : inputs_(inputs), outputs_(outputs), team_(team), bodies_(bodies) {}

  size_t input_count() const { return inputs_.size(); }
  size_t output_count() const { return outputs_.size(); }
  bool has_input(size_t index) const { return index < inputs_.size() && inputs_[index] != nullptr; }
  bool has_output(size_t index) const {
    return index < outputs_.size() && outputs_[index] != nullptr;
  }

  /// These throw if the input or output is left out, or is not a tensor.
  const Tensor& input(size_t index) const { return datum(index).tensor(); }
  const Tensor& output(size_t index) const;

  /// An input of any kind.
  const Datum& datum(size_t index) const;

  /// For a `kDynamic` operator. The datum may share memory with inputs. It is harmless to set an
  /// output that is left out.
  void set_output(size_t index, Datum datum);

  /// For a `kDynamic` operator: allocates and sets an output, and returns it to be filled.
  Tensor make_output(size_t index, ElementType element, Shape shape);

  /// An element for a string output. Elements that point into inputs are fine too: the text of a
  /// string output is copied after the kernel returns.
  StringElement keep(std::string text);

  Team& team() const { return team_; }
  BodyRunner& bodies() const { return *bodies_; }

 private:
  std::span<const Datum* const> inputs_;
  std::span<Datum* const> outputs_;
  Team& team_;
  BodyRunner* bodies_;
  std::forward_list<std::string> kept_;
};

}  // namespace ferrule
