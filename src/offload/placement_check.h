#pragma once

#include <span>

#include "offload/report.h"

namespace ferrule {

/// Throws if an offload's `strict` or `max_partitions` is not met, and names the nodes at fault.
void check_placement(Graph& graph, const PlacementReport& report, std::span<const Offload> offloads,
                     std::span<const FileNode> file_nodes);

}  // namespace ferrule
