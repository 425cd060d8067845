#include "generate/search/beam_search.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ferrule {
namespace {

struct Continuation {
  float score;
  size_t beam;
  int32_t token;
};

float with_length_penalty(float score, int64_t steps, const SearchOptions& options) {
  return score / static_cast<float>(std::pow(static_cast<double>(steps), options.length_penalty));
}

}  // namespace

size_t BeamSearch::candidates_needed(const SearchOptions& options) {
  return std::max<size_t>(2, 1 + options.end_tokens.size()) * options.num_beams;
}

void BeamSearch::step(std::span<Sequence> beams, size_t first_row, Ranking& ranking,
                      const SearchOptions& options, std::span<size_t> sources) {
  const int64_t steps = beams[0].new_tokens() + 1;
  std::vector<Continuation> continuations;
  // At first the beams are all the same, so only one counts.
  for (size_t beam = 0; beam < (steps == 1 ? 1 : beams.size()) && !beams[beam].has_ended();
       ++beam) {
    for (const Candidate& next : ranking.of(first_row + beam)) {
      continuations.push_back({beams[beam].score + next.score, beam, next.token});
    }
  }
  std::ranges::stable_sort(continuations, std::greater(), &Continuation::score);
  continuations.resize(std::min(continuations.size(), candidates_needed(options)));

  std::vector<Sequence> next_beams;
  for (size_t rank = 0; rank < continuations.size() && next_beams.size() < beams.size(); ++rank) {
    const Continuation& continuation = continuations[rank];
    Sequence next = beams[continuation.beam];
    next.extend(continuation.token, options);
    next.score = continuation.score;
    if (!next.has_ended()) {
      sources[next_beams.size()] = first_row + continuation.beam;
      next_beams.push_back(std::move(next));
    } else if (rank < beams.size()) {
      keep(std::move(next), steps, options);
    }
  }
  const bool goes_on = !next_beams.empty() && can_improve(next_beams[0], options);
  for (size_t beam = 0; beam < beams.size(); ++beam) {
    if (goes_on && beam < next_beams.size()) {
      beams[beam] = std::move(next_beams[beam]);
    } else {
      beams[beam].ending = Ending::kLength;
      sources[beam] = first_row + beam;
    }
  }
}

void BeamSearch::keep(Sequence hypothesis, int64_t steps, const SearchOptions& options) {
  hypothesis.score = with_length_penalty(hypothesis.score, steps, options);
  const auto place =
      std::ranges::upper_bound(hypotheses_, hypothesis.score, std::greater(), &Sequence::score);
  hypotheses_.insert(place, std::move(hypothesis));
  if (std::ssize(hypotheses_) > options.num_beams) {
    hypotheses_.pop_back();
  }
}

bool BeamSearch::can_improve(const Sequence& best_beam, const SearchOptions& options) const {
  if (std::ssize(hypotheses_) < options.num_beams || options.early_stopping == 1) {
    return std::ssize(hypotheses_) < options.num_beams;
  }
  // Unless it is never to stop early, it is judged as if it ended now.
  const int64_t steps =
      options.early_stopping == SearchOptions::kNeverStopEarly && options.length_penalty > 0
          ? best_beam.longest - best_beam.prompt_length
          : best_beam.new_tokens();
  return with_length_penalty(best_beam.score, steps, options) > hypotheses_.back().score;
}

}  // namespace ferrule
