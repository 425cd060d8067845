#pragma once

#include "cli/core/json.h"
#include "ferrule/ferrule.hpp"

namespace ferrule::cli {

/// A profile as the cost of one run: {"runs", "nodes", "operators"}. The nodes are in running order
/// and the operators slowest first. Each has "seconds", its "share" of them all, and "gflops".
Json summarise_profile(const Profile& profile);

/// Prints the slowest nodes, or with --verbose all of them, and the operators.
void print_profile(const Json& summary);

}  // namespace ferrule::cli
