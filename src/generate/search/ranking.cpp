#include "generate/search/ranking.h"

#include <algorithm>
#include <limits>
#include <set>

#include "base/error.h"
#include "kernels/normalization.h"

namespace ferrule {
namespace {

constexpr float kBanned = -std::numeric_limits<float>::infinity();

/// Beyond this, a device's selection costs more than downloading the logits.
constexpr size_t kMostSelectedOnDevice = 1024;

bool may_end(const Sequence& sequence, const SearchOptions& options) {
  return sequence.length() >= options.min_length && sequence.new_tokens() >= options.min_new_tokens;
}

/// `kUnset` where the choice is free.
int64_t forced_token(const Sequence& sequence, const SearchOptions& options) {
  if (sequence.length() + 1 == sequence.longest &&
      options.forced_eos_token_id != SearchOptions::kUnset) {
    return options.forced_eos_token_id;
  }
  return sequence.length() == 1 ? options.forced_bos_token_id : SearchOptions::kUnset;
}

void to_log_probabilities(std::span<const float> logits, std::span<float> scores) {
  Team alone;
  kernels::log_softmax(kernels::active_kernels(), alone, logits.data(), 1, std::ssize(logits),
                       scores.data());
}

/// Bans each token that would complete an n-gram that the sequence has already.
void ban_repeated_ngrams(std::span<const int32_t> tokens, size_t size, std::span<float> scores) {
  if (size == 0 || tokens.size() < size) {
    return;
  }
  const std::span<const int32_t> prefix = tokens.last(size - 1);
  for (size_t first = 0; first + size <= tokens.size(); ++first) {
    if (std::ranges::equal(tokens.subspan(first, size - 1), prefix)) {
      scores[tokens[first + size - 1]] = kBanned;
    }
  }
}

}  // namespace

void Ranking::rank(DecoderState& state, std::span<const Sequence> rows,
                   const SearchOptions& options, Request request) {
  candidates_.resize(rows.size());
  if (request.logits.empty() && options.repetition_penalty == 1 && !options.rules &&
      options.no_repeat_ngram_size == 0 && request.count <= kMostSelectedOnDevice) {
    rank_on_device(state, rows, options, request);
  } else {
    const std::span<const float> logits = request.logits.empty() ? state.logits() : request.logits;
    const size_t vocabulary = logits.size() / rows.size();
    for (size_t row = 0; row < rows.size(); ++row) {
      if (!rows[row].has_ended()) {
        rank_on_host(row, rows[row], logits.subspan(row * vocabulary, vocabulary), options,
                     request);
      }
    }
  }
  for (size_t row = 0; row < rows.size(); ++row) {
    if (const int64_t token = forced_token(rows[row], options); token != SearchOptions::kUnset) {
      candidates_[row] = {{0, static_cast<int32_t>(token)}};
    }
    if (!rows[row].has_ended() && candidates_[row].empty()) {
      fail(ErrorCode::kFailed, "no token can follow the first {}: each is banned, or its logit NaN",
           rows[row].length());
    }
  }
}

void Ranking::rank_on_device(DecoderState& state, std::span<const Sequence> rows,
                             const SearchOptions& options, const Request& request) {
  // The count does not change as rows become able to end, since a new count is bound anew.
  const bool bans_ends = options.min_length > 0 || options.min_new_tokens > 0;
  const BestTokens best =
      state.best(request.count + (bans_ends ? options.end_tokens.size() : 0), request.normalizes);
  for (size_t row = 0; row < rows.size(); ++row) {
    std::vector<Candidate>& list = candidates_[row];
    list.clear();
    for (size_t index = row * best.count; index < (row + 1) * best.count; ++index) {
      const Candidate next{best.logits[index] - (request.normalizes ? best.log_sum_exps[row] : 0),
                           static_cast<int32_t>(best.tokens[index])};
      if (list.size() < request.count && next.score > kBanned &&
          (may_end(rows[row], options) || !options.is_end(next.token))) {
        list.push_back(next);
      }
    }
  }
}

void Ranking::rank_on_host(size_t row, const Sequence& sequence, std::span<const float> logits,
                           const SearchOptions& options, const Request& request) {
  scores_.assign(logits.begin(), logits.end());
  if (request.normalizes) {
    to_log_probabilities(logits, scores_);
  }
  if (const auto penalty = static_cast<float>(options.repetition_penalty); penalty != 1) {
    // A token that is repeated is penalised once.
    for (const int32_t token : std::set(sequence.tokens.begin(), sequence.tokens.end())) {
      float& score = scores_[token];
      score = score < 0 ? score * penalty : score / penalty;
    }
  }
  ban_repeated_ngrams(sequence.tokens, options.no_repeat_ngram_size, scores_);
  for (const int32_t token : options.end_tokens) {
    if (!may_end(sequence, options) && static_cast<size_t>(token) < scores_.size()) {
      scores_[token] = kBanned;
    }
  }
  if (options.rules) {
    options.rules(std::span(sequence.tokens).subspan(sequence.prompt_length), scores_);
    if (!request.normalizes) {
      to_log_probabilities(scores_, scores_);
    }
  }

  // A heap with the worst on top. Few tokens beat that one, so this is little more than a scan.
  std::vector<Candidate>& list = candidates_[row];
  list.clear();
  float threshold = kBanned;
  for (size_t token = 0; token < scores_.size(); ++token) {
    if (!(scores_[token] > threshold)) {
      continue;
    }
    list.push_back({scores_[token], static_cast<int32_t>(token)});
    if (request.count == kAll) {
      continue;
    }
    std::ranges::push_heap(list, Candidate::is_better);
    if (list.size() > request.count) {
      std::ranges::pop_heap(list, Candidate::is_better);
      list.pop_back();
      threshold = list.front().score;
    }
  }
  if (request.count != kAll) {
    std::ranges::sort_heap(list, Candidate::is_better);
  }
}

}  // namespace ferrule
