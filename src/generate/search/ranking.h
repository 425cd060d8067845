#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "generate/model/decoder_state.h"
#include "generate/search/sequence.h"

namespace ferrule {

struct Candidate {
  float score;
  int32_t token;

  /// The better first, and among equals the lower id, as a device selects them.
  static bool is_better(Candidate a, Candidate b) {
    return a.score != b.score ? a.score > b.score : a.token < b.token;
  }
};

/// Turns the logits of a step into each row's best next tokens, after penalties and bans. The
/// model's device selects them, unless an option needs all the logits.
class Ranking {
 public:
  static constexpr size_t kAll = SIZE_MAX;

  struct Request {
    size_t count;
    /// Whether scores are log-probabilities, to which the penalties then apply, or else logits.
    bool normalizes = false;
    /// If not empty, these stand for the model's.
    std::span<const float> logits;
  };

  /// Rows that have ended are left out. Throws if another has no token to take.
  void rank(DecoderState& state, std::span<const Sequence> rows, const SearchOptions& options,
            Request request);

  /// Best first, unless all were asked for. Banned tokens are not among them.
  std::span<Candidate> of(size_t row) { return candidates_[row]; }

 private:
  void rank_on_device(DecoderState& state, std::span<const Sequence> rows,
                      const SearchOptions& options, const Request& request);
  void rank_on_host(size_t row, const Sequence& sequence, std::span<const float> logits,
                    const SearchOptions& options, const Request& request);

  std::vector<std::vector<Candidate>> candidates_;
  std::vector<float> scores_;
};

}  // namespace ferrule
