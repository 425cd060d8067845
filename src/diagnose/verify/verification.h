#pragma once

#include <optional>
#include <string>
#include <vector>

#include "diagnose/trial.h"

// Comparing a model's results with those of `reference`, and finding out why they differ.
// docs/verify.md explains the verdicts and the fields.

namespace ferrule::verification {

/// An option that avoids a finding.
struct Remedy {
  std::string provider;  ///< Whose option it is. Empty for one of the session's.
  std::string option;
  std::string value;  ///< Empty if the option is to be dropped.
  bool is_confirmed = false;
};

struct MinimalModel {
  std::string bytes;
  NamedData inputs;
  size_t nodes;
  std::string detail;  ///< What was seen when it ran.
};

struct Finding {
  std::string kind;
  std::string description;
  std::string provider;
  std::string rewrite;
  std::optional<Origin> node;
  std::vector<Origin> nodes;  ///< All that take part.
  std::optional<double> own_error;
  bool is_rounding = false;
  std::optional<Origin> amplifier;
  std::optional<Remedy> remedy;
  std::optional<MinimalModel> minimal_model;
};

struct ProviderUse {
  std::string name;
  size_t nodes = 0;
  std::string problem;  ///< Why it was not put to the test.
};

struct Verification {
  std::string verdict;
  std::string summary;
  bool is_against_expected = false;
  Tolerance tolerance;
  std::vector<ProviderUse> providers;
  std::optional<std::string> error;
  std::vector<std::pair<std::string, Comparison>> outputs;
  std::optional<Finding> finding;
  std::vector<std::string> notes;
  size_t loads = 0;  ///< Of models on the providers under test.
};

struct Request {
  const Source& source;
  SessionOptions options;
  NamedData inputs;
  NamedData expected;
  Tolerance tolerance;
};

Verification verify(const std::shared_ptr<Environment>& environment, Request request);

}  // namespace ferrule::verification
