#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/error.h"
#include "graph/graph.h"
#include "offload/blocks.h"
#include "offload/bounds.h"
#include "offload/options.h"
#include "provider/provider.h"

namespace ferrule {

/// A provider that a session offloads to. `Node::provider` is a position in a list of these.
struct Offload {
  std::string name;
  PlacementOptions options;
  /// Null if it cannot be used, and then `problem` says why.
  std::shared_ptr<const Provider> provider;
  std::string problem;
  std::string library;  ///< Its real path, if it can be used.
  Bounds bounds;
  Reasons blocked;
  /// The nodes that it is not even offered: those that are blocked, and those that fell back.
  Reasons barred;
  /// For each node of the file, whether it was part of a fused node that the provider declined.
  std::vector<bool> unfused;

  /// Whether its partitions are compiled for concrete sizes.
  bool is_static() const {
    return provider != nullptr && (provider->traits().needs_static_shapes || !bounds.empty());
  }

  /// Whether it has the model's inputs padded as `pad_values` says. Only the first such counts.
  bool pads_inputs() const { return is_static() && !options.pad_values.empty(); }
};

/// Nodes that a provider claimed and then could not compile.
struct Fallback {
  size_t provider;
  std::vector<size_t> nodes;  ///< Indices in `Model::file_nodes`.
  std::string reason;
};

/// Whether an error of a provider's is about the work that it was given, and not about the device
/// or the caller.
inline bool is_reason_to_fall_back(const Error& error) {
  return error.code() != ErrorCode::kCancelled && error.code() != ErrorCode::kDeviceLost;
}

/// The indices in `Model::file_nodes` of those that these nodes stand for, sorted and distinct.
std::vector<size_t> file_indices(std::span<const Node* const> nodes);

}  // namespace ferrule
