#pragma once

#include <string>
#include <vector>

#include "graph/model.h"
#include "offload/options.h"

namespace ferrule {

/// For each of `Model::file_nodes`, why a provider does not run it. Empty where nothing is against.
using Reasons = std::vector<std::string>;

/// The nodes that the block lists name. Blocking a node blocks its bodies. The model is as it was
/// read, since preparing it loses names.
Reasons blocked_nodes(Model& model, const PlacementOptions& options);

}  // namespace ferrule
