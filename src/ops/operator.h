#pragma once

#include <cstdint>
#include <span>
#include <string_view>
#include <type_traits>

#include "base/error.h"
#include "graph/dispatch.h"
#include "graph/graph.h"
#include "ops/infer_context.h"
#include "ops/run_context.h"

namespace ferrule {

class Builder;

/// What a node computes: its attributes, its shape rule and its portable kernel. It does not change
/// once made, and many threads may run it at once. Errors need not name the node: callers add that.
class Operator {
 public:
  virtual ~Operator() = default;

  /// Checks the inputs and describes the outputs.
  virtual void infer(InferContext& node) const = 0;

  virtual void run(RunContext& node) const = 0;

  /// Twice the multiply-adds, for profiles, where those dominate. All shapes are concrete.
  virtual double flops(const InferContext& /*node*/) const { return 0; }
};

/// What the optimiser and the planner may assume about an operator.
enum Traits : uint32_t {
  /// Each element of the one output depends only on the inputs' elements at the same place, after
  /// broadcasting. So any layout will do, and the output may be the memory of an input.
  kElementwise = 1 << 0,
  /// The one output is the first input's bytes under another shape.
  kView = 1 << 1,
  /// The kernel reads only the shapes of its inputs, never their data.
  kReadsOnlyShapes = 1 << 2,
  /// The kernel makes its own outputs, because their sizes depend on data, or because they or the
  /// inputs may be other than tensors. The shape rule gives what it can, with fresh symbols.
  kDynamic = 1 << 3,
  /// Equal inputs may give different results, so it is never folded or merged.
  kRandom = 1 << 4,
  /// Inputs may be sequences, maps or optionals. A node that has one runs as if `kDynamic`.
  kTakesAnyKind = 1 << 5,
};

/// A set of input positions below 32.
struct InputSet {
  uint32_t mask = 0;

  constexpr InputSet() = default;
  constexpr InputSet(std::initializer_list<int> positions) {
    for (const int position : positions) {
      mask |= 1U << position;
    }
  }
  constexpr bool has(size_t position) const { return position < 32 && (mask >> position & 1) != 0; }
};

inline constexpr size_t kAnyNumber = SIZE_MAX;

/// An operator's row in the registry. It has `create`, `lower` or both.
struct OperatorSpec {
  /// "Add", or with any other than the default domain "com.microsoft.Attention".
  std::string_view name;

  /// Usually `make<Class>`.
  Operator* (*create)(const Node& node) = nullptr;

  /// Replaces a node with others: an old opset's form with the newest, or a rare operator with the
  /// operators that it is made of. Returns a value for each output, or none to keep the node.
  Values (*lower)(Builder& builder, const Node& node) = nullptr;

  /// The first `least` inputs must be present, and there may be `most`. Old forms count too.
  struct {
    size_t least = 1;
    size_t most = 1;
  } inputs;
  size_t most_outputs = 1;

  /// The element types that the first input may have. If there is no narrow float among them, the
  /// kernel never sees one: they are cast to float32 in *all* inputs, and the results cast back.
  ElementSet elements = kFloats;

  /// The inputs whose data, and not only whose shape, the shape rule needs.
  InputSet sizes_from;

  uint32_t traits = 0;

  bool is(Traits trait) const { return (traits & trait) != 0; }
};

using OperatorTable = std::span<const OperatorSpec>;

/// Makes an operator from the node's attributes, from the whole node (for its opset, say), or from
/// nothing, whichever its constructor takes. The caller owns it, and it must not keep the node.
template <typename Op>
Operator* make(const Node& node) {
  if constexpr (std::is_constructible_v<Op, const Node&>) {
    return new Op(node);
  } else if constexpr (std::is_constructible_v<Op, const Attributes&>) {
    return new Op(node.attributes);
  } else {
    return new Op();
  }
}

}  // namespace ferrule
