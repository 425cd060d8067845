#pragma once

#include <memory>
#include <span>
#include <vector>

#include "generate/model/decoder_state.h"
#include "generate/search/beam_search.h"
#include "generate/search/ranking.h"
#include "generate/search/sampler.h"
#include "generate/search/sequence.h"

namespace ferrule {

/// The generation loop, for a batch of prompts. One thread at a time may use it.
///
/// The model runs when its logits are needed, on whichever tokens its cache lacks. So a call that
/// fails or is cancelled loses nothing, and can be made again.
///
/// If the model has an encoder of text, the prompts that a generator starts with go to that, and
/// each sequence begins as the decoder's start token.
class Generator {
 public:
  using Prompts = std::span<const std::span<const int32_t>>;

  /// Without a tokenizer, sequences have no text.
  Generator(std::shared_ptr<const Decoder> decoder, std::shared_ptr<const Tokenizer> tokenizer);

  /// For a model of speech, before `start`: forgets all sequences. Later ones attend to this.
  void listen(const EncodedSource& source);

  /// As in `DecoderState`, for the first sequence.
  Tensor alignment(int64_t begin, const Cancellation* cancellation);

  /// Begins anew. Each prompt keeps what the cache has of it from earlier ones and their results.
  void start(Prompts prompts, SearchOptions options);

  /// Begins anew with the sequences so far, less an end token, and these tokens after them.
  void append(Prompts more);

  /// Begins anew with no more than the first `length` tokens of each sequence. With 0 there is
  /// none.
  void rewind(int64_t length);

  /// Runs the model on the tokens that it has not seen, as `logits` and `step` do if need be.
  void catch_up(const Cancellation* cancellation);

  /// [rows, vocabulary], with a row for each beam or sequence. The next step heeds any changes.
  std::span<float> logits(const Cancellation* cancellation);

  /// Gives each sequence that has not ended one more token.
  void step(const Cancellation* cancellation);

  bool is_done() const;

  /// `num_return_sequences` for each prompt. Those of a beam search are settled only when it is
  /// done.
  size_t result_count() const { return prompt_count_ * options_.num_return_sequences; }
  const Sequence& result(size_t index) const;

  /// The sequences that the rows of `logits` follow.
  std::span<const Sequence> rows() const { return rows_; }

  /// How many tokens the model has been run on.
  int64_t tokens_run() const { return tokens_run_; }

 private:
  std::vector<std::vector<int32_t>> sequences_so_far() const;
  void begin(std::vector<std::vector<int32_t>> prompts, const SearchOptions& options);
  void restart(std::vector<std::vector<int32_t>> prompts, const SearchOptions& options);
  void reuse_cache(std::span<const Sequence> prompts);
  void make_ready(const Cancellation* cancellation);
  void step_beams();
  void step_each();

  std::shared_ptr<const Decoder> decoder_;
  std::shared_ptr<const Tokenizer> tokenizer_;
  SearchOptions options_;
  DecoderState state_;
  size_t prompt_count_ = 0;
  /// One for each row of the state, whose cache holds a beginning of it. A prompt has one row until
  /// it has been read, and is then forked.
  std::vector<Sequence> rows_;
  std::vector<std::vector<int32_t>> unread_sources_;  // Of the first rows.
  bool is_listening_ = false;
  bool is_caught_up_ = false;
  std::span<float> host_logits_;  // Once the caller has them.
  Ranking ranking_;
  std::vector<Sampler> samplers_;
  std::vector<BeamSearch> searches_;
  std::vector<std::span<const int32_t>> unseen_;
  int64_t tokens_run_ = 0;
};

}  // namespace ferrule
