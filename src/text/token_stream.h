#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "text/stop_filter.h"
#include "text/tokenizer.h"

namespace ferrule {

struct StreamOptions {
  bool skips_special_tokens = true;
  /// The text ends before the first of these.
  std::vector<std::string> stop_strings;
  /// The tokens that came before, such as a prompt. Their text is not given out, but a first word
  /// keeps the space that parts it from them.
  std::span<const TokenId> context;
};

/// Decodes tokens as they are generated. Each piece is whole UTF-8, and together they are what
/// `Tokenizer::decode` gives, up to a stop string. A copy goes on from the same state.
class TokenStream {
 public:
  TokenStream(std::shared_ptr<const Tokenizer> tokenizer, const StreamOptions& options);

  /// The text that this token settles, which may be none.
  std::string push(TokenId id);

  /// The text that was held back. After this, the stream gives no more.
  std::string finish();

  /// Whether a stop string has been met.
  bool stopped() const { return stops_.stopped(); }

 private:
  std::shared_ptr<const Tokenizer> tokenizer_;
  Detokenizer decoder_;
  StopFilter stops_;
  bool skips_special_tokens_;
  bool finished_ = false;
};

}  // namespace ferrule
