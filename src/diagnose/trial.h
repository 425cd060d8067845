#pragma once

#include <map>
#include <optional>
#include <string>

#include "diagnose/compare.h"
#include "runtime/session.h"

// Loading and running models in order to compare their results.

namespace ferrule {

using NamedData = std::map<std::string, Datum>;

/// The outputs of a run, or why it failed.
struct Trial {
  NamedData values;
  std::optional<std::string> error;

  /// Over all that `expected` has. A failed run matches nothing.
  Comparison against(const NamedData& expected, Tolerance tolerance) const;
};

/// All the outputs.
NamedData run_all(const Session& session, const NamedData& inputs);

/// As `run_all`, but of the errors only a cancellation gets out.
Trial try_run(const Session& session, const NamedData& inputs);

/// Throws the error again if it says that the caller has given up.
void pass_on_cancellation(const Error& error);

/// The bytes must outlive the source.
Source source_of(const std::string& model);

/// The same options for `reference` alone.
SessionOptions for_reference(SessionOptions options);

/// The request less the options that speak of one model's nodes and sizes.
ProviderRequest for_any_model(ProviderRequest request);

}  // namespace ferrule
