#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "cli/core/json.h"
#include "cli/reports/outputs.h"

namespace ferrule::cli {

struct RankedClass {
  size_t index;
  std::string label;  ///< Empty without labels.
  double score;       ///< As the model gave it.
  double probability;
};

/// The best classes, best first, for each item of a batch.
struct Classification {
  std::string output;
  std::vector<std::vector<RankedClass>> rows;
};

/// Ranks the scores along the last axis of the first floating-point output, or with `labels` the
/// first that has a score for each. Scores that are not probabilities already go through softmax.
Classification classify(const Outputs& outputs, size_t best,
                        const std::vector<std::string>& labels);

void print_classes(const Classification& classification);

/// [[{"index", "label", "probability", "score"}]]
Json classes_to_json(const Classification& classification);

}  // namespace ferrule::cli
