#pragma once

#include <span>
#include <vector>

#include "ops/operator.h"

// The two ways into a prepared node's operator. Captures are not among the inputs.

namespace ferrule {

/// Runs the node's shape rule, as far as what is known allows.
void infer_outputs(const Node& node, std::span<const Fact* const> inputs,
                   std::span<Fact* const> outputs, BodyInference* bodies = nullptr);

/// The shape of an output that was inferred from concrete inputs.
Shape concrete_shape(const Fact& fact);

/// Whether the node's inputs and outputs are all tensors of plain elements, with sizes that its
/// shape rule can give. Other nodes cannot be part of a planned run, and go through `evaluate`.
bool is_plannable(const Node& node);

/// Runs one node with its portable kernel, into outputs that are allocated for it.
std::vector<Datum> evaluate(const Node& node, std::span<const Datum* const> inputs, Team& team,
                            BodyRunner* bodies = nullptr);

/// Runs a plannable node whose outputs were just inferred from these concrete inputs, and stores
/// the results as their constants. Inputs need their data only if the kernel reads it.
void compute_constants(const Node& node, std::span<const Fact* const> inputs,
                       std::span<Fact* const> outputs, Team& team);

}  // namespace ferrule
