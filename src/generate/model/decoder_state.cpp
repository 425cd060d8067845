#include "generate/model/decoder_state.h"

#include <algorithm>
#include <utility>

#include "generate/model/engine.h"

namespace ferrule {
namespace {

/// Enough rows for products to run at their peak, and few enough for activations to stay small.
constexpr int64_t kDefaultChunkSize = 256;

}  // namespace

DecoderState::DecoderState(std::shared_ptr<const Decoder> decoder, size_t rows)
    : decoder_(std::move(decoder)), lengths_(rows), chunk_size_(kDefaultChunkSize) {
  require(rows > 0, "there must be at least one sequence");
  const ChargeTo charged(payer());
  memory_ = decoder_->engine_->start(rows);
}

DecoderState::~DecoderState() = default;

Payer DecoderState::payer() const {
  return {decoder_->environment_->memory.get(), MemoryUse::kTensors};
}

void DecoderState::set_chunk_size(int64_t tokens) {
  require(tokens >= 0, "a chunk cannot have {} tokens", tokens);
  chunk_size_ = tokens > 0 ? tokens : kDefaultChunkSize;
}

void DecoderState::encode(size_t row, Tokens source, const Cancellation* cancellation) {
  require(decoder_->encoder_ != nullptr, "the model has no encoder");
  rewind(row, 0);
  const ChargeTo charged(payer());
  memory_->attend_to(row, decoder_->encoder_->read(source, cancellation));
}

void DecoderState::listen(const EncodedSource& source) {
  const ChargeTo charged(payer());
  for (size_t row = 0; row < rows(); ++row) {
    rewind(row, 0);
    memory_->attend_to(row, source);
  }
}

Tensor DecoderState::alignment(size_t row, int64_t begin) {
  require(row < rows() && begin >= 0 && begin < lengths_[row], "there are no such tokens to align");
  const ChargeTo charged(payer());
  return memory_->alignment(row, begin, lengths_[row]);
}

void DecoderState::append(std::span<const Tokens> tokens, const Cancellation* cancellation) {
  has_logits_ = false;
  require(tokens.size() == rows(), "there are {} sequences, but tokens for {}", rows(),
          tokens.size());
  require(!std::ranges::all_of(tokens, &Tokens::empty), "there are no tokens to append");
  const DecoderSettings& settings = decoder_->settings();
  for (size_t row = 0; row < rows(); ++row) {
    const int64_t length = lengths_[row] + std::ssize(tokens[row]);
    require(length <= settings.context_length,
            "the sequence would have {} tokens, but the model's context holds {}", length,
            settings.context_length);
    settings.require_known(tokens[row]);
  }
  const ChargeTo charged(payer());
  memory_->append(tokens, lengths_, chunk_size_, cancellation);
  for (size_t row = 0; row < rows(); ++row) {
    lengths_[row] += std::ssize(tokens[row]);
  }
  has_logits_ = true;
}

void DecoderState::require_logits() const {
  require(has_logits_, "there are no logits until tokens are appended");
}

BestTokens DecoderState::best(size_t count, bool with_log_sum_exps) {
  require_logits();
  require(count > 0, "cannot select no tokens");
  return memory_->logits().best(count, with_log_sum_exps, memory_->slots());
}

std::span<float> DecoderState::logits() {
  require_logits();
  return memory_->logits().download(memory_->slots());
}

void DecoderState::rewind(size_t row, int64_t length) {
  require(row < rows(), "there is no sequence {} among {}", row, rows());
  require(length >= 0 && length <= lengths_[row], "cannot rewind to {} tokens from {}", length,
          lengths_[row]);
  lengths_[row] = length;
  has_logits_ = false;
}

void DecoderState::reorder(std::span<const size_t> sources) {
  require(!sources.empty(), "there must be at least one sequence");
  std::vector<int64_t> lengths;
  for (const size_t source : sources) {
    require(source < rows(), "there is no sequence {} among {}", source, rows());
    lengths.push_back(lengths_[source]);
  }
  const ChargeTo charged(payer());
  memory_->reorder(sources, lengths_);
  lengths_ = std::move(lengths);
}

}  // namespace ferrule
