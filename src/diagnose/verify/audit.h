#pragma once

#include <optional>
#include <vector>

#include "diagnose/verify/inquiry.h"

namespace ferrule::verification {

/// A unit whose results are not what `reference` makes of the very same inputs.
struct Culprit {
  size_t unit;
  Indices group;  ///< With the units before it whose results were not seen.
  Comparison own;
};

struct Audit {
  std::vector<Culprit> culprits;  ///< In running order.
  /// The units whose results differ at all from those of a run on `reference`.
  Indices deviating;
  /// The first whose results differ by more than rounding, though it is no culprit.
  std::optional<size_t> amplifier;
};

/// Tells each unit's own error from what it inherits, given the inner tensors that some run had.
Audit audit(Inquiry& inquiry, NamedData seen);

}  // namespace ferrule::verification
