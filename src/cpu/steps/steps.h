#pragma once

#include <optional>

#include "cpu/compiler.h"
#include "cpu/epilogue.h"
#include "cpu/kernel.h"

// The ways in which the CPU can compute a node. A `MaybeStep` is empty where its kernel does
// not apply, and selection.cpp lists which are tried for which operator.

namespace ferrule::cpu {

using MaybeStep = std::optional<Step>;

/// The operator's own kernel, on operands that all have this layout.
Step portable_step(const Node& node, Layout layout = kPlain);

/// As above, with other attributes: those that mean the same for the stored order of axes.
Step portable_step(const Node& node, Layout layout, Attributes attributes);

/// Likewise, with another value for one input.
Step portable_step(const Node& node, Layout layout, size_t input, Tensor replacement);

/// A kernel that has the node's own operands, all in this layout.
Step tuned_step(std::string_view name, std::unique_ptr<Kernel> kernel, const Node& node,
                Layout layout = kPlain);

/// Copies a value from the plain layout to a channels-last one, or back, for `reader`.
Step change_layout(const kernels::Kernels& simd, const Node& reader, Operand from, Layout to);

/// A chain that begins at the node, if its kernel applies, and then the step for the whole chain.
std::optional<Chain> linear_chain(const Compiler& compiler, const Node& node, Taken& taken);
Step linear_step(const Compiler& compiler, const Chain& chain);
std::optional<Chain> convolution_chain(const Compiler& compiler, const Node& node, Taken& taken);
std::optional<Chain> gated_chain(const Compiler& compiler, const Node& node, Taken& taken);
Step convolution_step(const Compiler& compiler, const Chain& chain);
std::optional<Chain> transposed_convolution_chain(const Compiler& compiler, const Node& node,
                                                  Taken& taken);
Step transposed_convolution_step(const Compiler& compiler, const Chain& chain);
std::optional<Chain> group_norm_chain(const Compiler& compiler, const Node& node, Taken& taken);
Step group_norm_step(const Compiler& compiler, const Chain& chain);
std::optional<Chain> integer_chain(const Compiler& compiler, const Node& node, Taken& taken);
Step integer_step(const Compiler& compiler, const Chain& chain);

/// Whether the node can be part of a formula, and then how many of its first inputs are operands.
bool is_term(const Compiler& compiler, const Node& node);
size_t operand_count(const Node& term);

/// For terms of one shape, each of which only a later one reads.
Step formula_step(const Compiler& compiler, const std::vector<const Node*>& tree);

/// For any other element-wise node.
Step portable_elementwise_step(const Compiler& compiler, const Node& node);

/// Whether the node takes the mean of each channel of each image, and keeps all four axes.
bool is_image_mean(const Compiler& compiler, const Node& node);

/// Whether the node is a Transpose that `matmul_step` reads through, and so needs no step.
bool is_read_by_strides(const Compiler& compiler, const Node* node);

MaybeStep attention_step(const Compiler& compiler, const Node& node);
MaybeStep block_gather_step(const Compiler& compiler, const Node& node);
MaybeStep border_step(const Compiler& compiler, const Node& node);
MaybeStep dynamic_quantize_step(const Compiler& compiler, const Node& node);
MaybeStep matmul_step(const Compiler& compiler, const Node& node);
MaybeStep norm_step(const Compiler& compiler, const Node& node);
MaybeStep parts_step(const Compiler& compiler, const Node& node);
MaybeStep pool_step(const Compiler& compiler, const Node& node);
MaybeStep reduction_step(const Compiler& compiler, const Node& node);
MaybeStep resize_step(const Compiler& compiler, const Node& node);
MaybeStep recurrent_step(const Compiler& compiler, const Node& node);
MaybeStep scatter_step(const Compiler& compiler, const Node& node);
MaybeStep softmax_step(const Compiler& compiler, const Node& node);
MaybeStep tied_gather_step(const Compiler& compiler, const Node& node);
MaybeStep transpose_step(const Compiler& compiler, const Node& node);

inline bool is_float32(const Value* value) {
  return value->type.element == ElementType::kFloat32;
}

/// The rank, or 0 if it is not known.
inline size_t known_rank(const Value* value) {
  return value->type.shape ? value->type.shape->size() : 0;
}

}  // namespace ferrule::cpu
