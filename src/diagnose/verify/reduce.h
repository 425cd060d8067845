#pragma once

#include <cstddef>
#include <vector>

#include "support/function_ref.h"

// Searches in which each question costs the load of a model.

namespace ferrule::verification {

/// Indices, rising.
using Indices = std::vector<size_t>;

/// The least count for which `holds`, given that it does for `most` and not for 0.
size_t least_count(size_t most, FunctionRef<bool(size_t)> holds);

/// A small part of `items` for which `holds`, given that it does for all and not for none. Of two
/// that would do, the one that ends earlier. It asks a number of times that grows with the
/// logarithm of their count, so where many scattered items are needed, some others stay too.
Indices reduce(Indices items, FunctionRef<bool(const Indices&)> holds);

/// The indices that are in either, or in `a` alone.
Indices united(const Indices& a, const Indices& b);
Indices without(const Indices& a, const Indices& b);

}  // namespace ferrule::verification
