#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "generate/search/search_options.h"
#include "text/token_stream.h"

namespace ferrule {

/// Why a sequence has ended. Numbered as `ferrule_ending`.
enum class Ending { kNone, kEndToken, kStopString, kLength };

/// A prompt, and what has been generated after it.
struct Sequence {
  /// Makes the tokens so far the prompt. Throws if they, or what is asked for, pass the context.
  void begin(const SearchOptions& options, int64_t context_length,
             const std::shared_ptr<const Tokenizer>& tokenizer);

  /// Takes the next token. An end token is not added to `tokens`.
  void extend(int32_t token, const SearchOptions& options);

  bool has_ended() const { return ending != Ending::kNone; }
  int64_t length() const { return std::ssize(tokens); }
  int64_t new_tokens() const { return length() - prompt_length; }

  std::vector<int32_t> tokens;
  int64_t prompt_length = 0;
  int64_t longest = 0;      ///< It ends at this length.
  int32_t last_token = -1;  ///< The last that it took, be that an end token.
  Ending ending = Ending::kNone;
  float score = 0;  ///< Only beam search keeps one, and a search with rules.

  /// Of the new tokens, if there is a tokenizer. It only ever grows.
  std::string text;
  std::optional<TokenStream> stream;
};

}  // namespace ferrule
