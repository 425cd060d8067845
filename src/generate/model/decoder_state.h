#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/cancellation.h"
#include "generate/model/decoder.h"

namespace ferrule {

class DecoderMemory;

/// The best tokens of each row, best first, and the lower id first among equals.
struct BestTokens {
  size_t count = 0;                 ///< For each row.
  std::span<const int64_t> tokens;  ///< [rows, count]
  std::span<const float> logits;    ///< [rows, count]
  /// [rows]: a logit less this is a log-probability. Empty unless it was asked for.
  std::span<const float> log_sum_exps;
};

/// What a model remembers of some sequences, each of its own length: their caches, and the logits
/// that follow their last tokens. These stay on the model's device. One thread at a time may use
/// it.
class DecoderState {
 public:
  using Tokens = std::span<const int32_t>;

  DecoderState(std::shared_ptr<const Decoder> decoder, size_t rows);
  DecoderState(const DecoderState&) = delete;
  DecoderState& operator=(const DecoderState&) = delete;
  ~DecoderState();

  const Decoder& decoder() const { return *decoder_; }
  size_t rows() const { return lengths_.size(); }
  int64_t length(size_t row) const { return lengths_[row]; }

  /// The most tokens of a row that go through the model at once. 0 restores the default.
  void set_chunk_size(int64_t tokens);

  /// For a model with an encoder, before a row's first `append`: runs that, and empties the row.
  /// Copies of the row share the result.
  void encode(size_t row, Tokens source, const Cancellation* cancellation = nullptr);

  /// For a model of speech, before the first `append`: empties all rows, which then attend to this.
  void listen(const EncodedSource& source);

  /// How the alignment heads share out their attention over the source, for the tokens of a row
  /// from `begin` on, as float32 [heads, tokens, length]. Only for a model that is in place.
  Tensor alignment(size_t row, int64_t begin);

  /// Runs the model on more tokens, a list for each row. A row whose list is empty stays as it is,
  /// but its logits then mean nothing. It is an error to go past the context or to give a token
  /// that is not in the vocabulary. After any error, cancellation included, the rows have the
  /// lengths that they had before and there are no logits.
  void append(std::span<const Tokens> tokens, const Cancellation* cancellation = nullptr);

  /// Whether the last change was an `append`, or a `reorder` after one.
  bool has_logits() const { return has_logits_; }

  /// Selects on the device, and downloads only the result. `count` is cut to the vocabulary. The
  /// result is good until the next call of anything that is not const.
  BestTokens best(size_t count, bool with_log_sum_exps = false);

  /// Downloads all of them, as [rows, vocabulary]. They are the caller's to change, which `best`
  /// does not see, and are good until the next call of anything that is not const.
  std::span<float> logits();

  /// Forgets the tokens of a row from `length` on. There are no logits until the next `append`.
  void rewind(size_t row, int64_t length);

  /// Row i becomes a copy of row `sources[i]`, logits included. The number of rows may change, so a
  /// prompt can be read once and then forked into beams.
  void reorder(std::span<const size_t> sources);

 private:
  void require_logits() const;
  Payer payer() const;

  std::shared_ptr<const Decoder> decoder_;
  std::unique_ptr<DecoderMemory> memory_;
  std::vector<int64_t> lengths_;
  int64_t chunk_size_;
  bool has_logits_ = false;
};

}  // namespace ferrule
