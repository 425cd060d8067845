#pragma once

#include <optional>
#include <unordered_set>
#include <vector>

#include "cpu/compiler.h"
#include "kernels/activation.h"

namespace ferrule::cpu {

/// The nodes that belong to a chain already.
using Taken = std::unordered_set<const Node*>;

/// The activation that a float32 node computes, if the kernels have it.
std::optional<kernels::Activation> activation_of(const Compiler& compiler, const Node& node);

/// What a node of this binary operator combines `value` with, or null if it is no such node.
const Value* partner(const Node* node, std::string_view op, const Value* value);

/// A product or a convolution, and the nodes after it that its kernel can do while a tile of the
/// result is still in cache: activation(result + bias + residual).
struct Chain {
  std::vector<const Node*> nodes;
  const Value* bias = nullptr;
  const Value* residual = nullptr;
  kernels::Activation activation;
  /// Integer sums first become (sums + offsets) * scales.
  const Value* offsets = nullptr;
  const Value* scales = nullptr;
  /// Other chains of the same input that the step computes too.
  std::vector<Chain> siblings;
  /// Chains that the step computes first, each from the result of the one before.
  std::vector<Chain> earlier;
  /// A node that takes the result's mean over each image, which the step computes too.
  const Node* pool = nullptr;

  const Node& head() const { return *nodes.front(); }
  const Value* result() const { return nodes.back()->output(0); }

  /// The step's inputs: these three, then any of the kernel's own.
  enum Input { kInput, kBias, kResidual, kOwn };

  /// The parts of a step that all chains share. The residual and the result have this layout.
  Step step(Layout input_layout, Layout layout) const;
};

/// The epilogue of a step that came from `Chain::step`.
inline kernels::Epilogue epilogue_of(const Call& call, const kernels::Activation& activation) {
  return {.bias = call.input(Chain::kBias),
          .residual = call.input(Chain::kResidual),
          .activation = activation};
}

/// Extends a chain as far as it can go over nodes that are not `taken`, and takes them. If it has
/// no bias yet, a constant with `columns` elements along its last axis becomes that.
void extend_chain(const Compiler& compiler, Chain& chain, std::optional<int64_t> columns,
                  Taken& taken);

}  // namespace ferrule::cpu
