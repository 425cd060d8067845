#include "text/token_stream.h"

#include <utility>

namespace ferrule {

TokenStream::TokenStream(std::shared_ptr<const Tokenizer> tokenizer, const StreamOptions& options)
    : tokenizer_(std::move(tokenizer)),
      decoder_(tokenizer_->decoder_),
      stops_(options.stop_strings),
      skips_special_tokens_(options.skips_special_tokens) {
  std::string unwanted;
  for (const TokenId id : options.context) {
    tokenizer_->decode_next(id, skips_special_tokens_, decoder_, unwanted);
  }
}

std::string TokenStream::push(TokenId id) {
  require(!finished_, "the stream is finished, and takes no more tokens");
  std::string piece;
  tokenizer_->decode_next(id, skips_special_tokens_, decoder_, piece);
  return stops_.push(piece);
}

std::string TokenStream::finish() {
  if (std::exchange(finished_, true)) {
    return {};
  }
  std::string rest;
  decoder_.feed(std::nullopt, rest);
  rest = stops_.push(rest);
  return rest + stops_.finish();
}

}  // namespace ferrule
