#pragma once

#include <span>
#include <vector>

#include "generate/search/ranking.h"
#include "generate/search/sequence.h"

namespace ferrule {

/// The search for one prompt. It keeps to `transformers` in every rule that can change a result.
class BeamSearch {
 public:
  /// How many of each row's best tokens a step needs: enough to go on even if all that can end do.
  static size_t candidates_needed(const SearchOptions& options);

  /// Replaces the beams, which are the rows from `first_row` on, with their best continuations, and
  /// gives the row that each came from. Once the search is over, all the beams have ended.
  void step(std::span<Sequence> beams, size_t first_row, Ranking& ranking,
            const SearchOptions& options, std::span<size_t> sources);

  /// The best that have ended so far, best first. Their scores have the length penalty.
  const std::vector<Sequence>& hypotheses() const { return hypotheses_; }

 private:
  void keep(Sequence hypothesis, int64_t steps, const SearchOptions& options);
  bool can_improve(const Sequence& best_beam, const SearchOptions& options) const;

  std::vector<Sequence> hypotheses_;
};

}  // namespace ferrule
