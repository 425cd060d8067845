#pragma once

#include <span>
#include <string_view>

#include "ops/builder.h"
#include "optimize/fold.h"
#include "optimize/journal.h"

namespace ferrule {

/// A local rewrite, tried at each node of one operator that has one output.
///
/// `apply` returns a value that equals the node's output whenever the graph would have run without
/// error, or null. It must decide before it builds anything.
struct Rule {
  std::string_view op;
  Value* (*apply)(Builder& builder, const Node& node);
  /// What users call it, to turn it off. Rules that do the same for several operators share one.
  std::string_view name;
  /// The fused operator that it makes, if it is a fusion.
  std::string_view fusion;
};

using Rules = std::span<const Rule>;

Rules identity_rules();     // Nodes that do nothing, and chains of views and transposes.
Rules convolution_rules();  // Scales, shifts and padding that move into a convolution.
Rules activation_fusions();
Rules norm_fusions();
Rules group_norm_fusions();
Rules attention_fusions();
Rules integer_product_fusions();

/// Folds constants, applies the rules, merges equal nodes and removes unused ones, in bodies too,
/// until nothing changes. It keeps to the nodes' zones, and to what the journal permits.
void rewrite(Graph& graph, Rules rules, Folder& folder, Journal& journal);

}  // namespace ferrule
