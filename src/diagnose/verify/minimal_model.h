#pragma once

#include <optional>

#include "diagnose/verify/inquiry.h"

namespace ferrule::verification {

/// What a smaller model must do in order to show a finding.
struct Symptom {
  /// It goes wrong with these,
  SessionOptions options;
  /// and right with these, if there are any.
  std::optional<SessionOptions> cured_by;
  /// Otherwise a difference that is mere rounding does not count, whatever the tolerance.
  bool is_rounding = false;
  bool fixes_sizes = false;  ///< As for `Anatomy::cut`.
};

/// The units of `core` with as few others as it takes, on the inputs that `reference` gives them.
std::optional<MinimalModel> find_minimal_model(Inquiry& inquiry, const Indices& core,
                                               const Symptom& symptom);

}  // namespace ferrule::verification
