#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "base/team.h"
#include "cpu/layout.h"
#include "graph/graph.h"

namespace ferrule::cpu {

/// The memory of one run of a kernel. An operand that is left out is null.
struct Call {
  std::span<std::byte* const> inputs;
  std::span<std::byte* const> outputs;
  std::byte* scratch;
  Team& team;

  template <typename T = float>
  const T* input(size_t index) const {
    return index < inputs.size() ? reinterpret_cast<const T*>(inputs[index]) : nullptr;
  }
  template <typename T = float>
  T* output(size_t index = 0) const {
    return reinterpret_cast<T*>(outputs[index]);
  }
};

/// A kernel that is bound to concrete shapes.
class Routine {
 public:
  explicit Routine(size_t scratch_bytes = 0) : scratch_bytes_(scratch_bytes) {}
  virtual ~Routine() = default;

  size_t scratch_bytes() const { return scratch_bytes_; }
  virtual void run(const Call& call) = 0;

 private:
  size_t scratch_bytes_;
};

template <typename Body>
std::unique_ptr<Routine> make_routine(size_t scratch_bytes, Body body) {
  struct Closure final : Routine {
    Closure(size_t bytes, Body held) : Routine(bytes), body(std::move(held)) {}
    void run(const Call& call) override { body(call); }
    Body body;
  };
  return std::make_unique<Closure>(scratch_bytes, std::move(body));
}

/// The shapes of a step's operands, as they are stored. One that is left out has rank 0.
struct Geometry {
  std::span<const Shape> inputs;
  std::span<const Shape> outputs;
  int threads;
  /// The elements between the rows of the first output, along its last axis. 0 means dense.
  int64_t output_stride = 0;
};

/// A way to compute some nodes, with its weights ready.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Whether, for these shapes, the output is the first input's bytes as they lie.
  virtual bool is_view(const Geometry& /*geometry*/) const { return false; }

  /// Whether it heeds `Geometry::output_stride`.
  virtual bool takes_output_stride() const { return false; }

  /// Not called if all outputs are empty. The routine may refer to this kernel.
  virtual std::unique_ptr<Routine> bind(const Geometry& geometry) const = 0;
};

/// A value in a layout. A null value stands for an operand that is left out.
struct Operand {
  const Value* value = nullptr;
  Layout layout;
};

/// A kernel and what it works on.
struct Step {
  std::string_view name;
  std::unique_ptr<Kernel> kernel;
  /// The nodes that it computes, in order.
  std::vector<const Node*> nodes;
  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  /// Bit i is set if the first output may be the memory of input i, when that has as many elements
  /// of the same width and nothing reads it later.
  uint32_t may_overwrite = 0;
  /// Values that were proved at load to have one shape. The kernel would read out of bounds if the
  /// proof were wrong, so binding checks it.
  std::vector<const Value*> same_shape;
  /// Its output is its inputs side by side along this stored axis. It copies only those that were
  /// not made in their places.
  std::optional<size_t> joins_along;
  /// It only changes a layout, for the sake of its node.
  bool moves_data = false;
};

}  // namespace ferrule::cpu
