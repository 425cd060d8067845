#pragma once

#include <string>

#include "base/team.h"
#include "graph/model.h"

namespace ferrule {

/// A hash of all that a model computes with: its nodes, edges, attributes and weights.
std::string fingerprint(Model& model, Team& team);

}  // namespace ferrule
