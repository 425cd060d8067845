#include "generate/search/sampler.h"

#include <algorithm>
#include <cmath>

namespace ferrule {
namespace {

double total_weight(std::span<const Candidate> candidates) {
  double total = 0;
  for (const Candidate& candidate : candidates) {
    total += candidate.score;
  }
  return total;
}

/// The fewest of the heaviest that together have this share of the weight. It sorts only as far as
/// it must, since a few tokens of a large vocabulary usually have nearly all.
std::span<Candidate> nucleus(std::span<Candidate> candidates, double share) {
  double missing = share * total_weight(candidates);
  size_t sorted = 0;
  for (size_t index = 0; index < candidates.size(); ++index) {
    if (index == sorted) {
      sorted = std::min(8 * sorted + 64, candidates.size());
      std::partial_sort(candidates.begin() + index, candidates.begin() + sorted, candidates.end(),
                        Candidate::is_better);
    }
    missing -= candidates[index].score;
    if (missing <= 0) {
      return candidates.first(index + 1);
    }
  }
  return candidates;
}

}  // namespace

Sampler::Sampler(uint64_t seed, size_t row) {
  std::seed_seq words{seed & UINT32_MAX, seed >> 32, uint64_t{row}};
  random_.seed(words);
}

Candidate Sampler::draw(std::span<const Candidate> given, const SearchOptions& options) {
  weighted_.assign(given.begin(), given.end());
  std::span<Candidate> candidates = weighted_;
  // From here on a score is a weight, which is 1 for the best.
  const float best = std::ranges::min_element(candidates, Candidate::is_better)->score;
  for (Candidate& candidate : candidates) {
    const double distance =
        candidate.score == best ? 0 : candidate.score - best;  // It may be +inf.
    candidate.score = std::exp(static_cast<float>(distance / options.temperature));
  }
  if (options.top_p < 1) {
    candidates = nucleus(candidates, options.top_p);
  }
  for (Candidate& candidate : candidates) {
    candidate.score = candidate.score < options.min_p ? 0 : candidate.score;
  }
  double left = static_cast<double>(random_() >> 11) * 0x1p-53 * total_weight(candidates);
  int32_t token = candidates[0].token;
  for (size_t index = 0; index < candidates.size() && left >= 0; ++index) {
    token = candidates[index].score > 0 ? candidates[index].token : token;
    left -= candidates[index].score;
  }
  return *std::ranges::find(given, token, &Candidate::token);
}

}  // namespace ferrule
