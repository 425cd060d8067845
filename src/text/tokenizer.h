#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "text/files/folder.h"
#include "text/pipeline/added_tokens.h"
#include "text/pipeline/decoder.h"
#include "text/pipeline/framing.h"
#include "text/pipeline/normalizer.h"
#include "text/pipeline/word_model.h"
#include "text/pipeline/word_splitter.h"

namespace ferrule {

struct EncodeOptions {
  /// A second text, for models that compare two.
  std::optional<std::string_view> pair;
  /// Whether to add what the file puts around a text. A rendered chat has it already.
  bool adds_special_tokens = true;
  /// Cuts the texts so that the result is no longer. 0 is no limit.
  size_t max_length = 0;
};

/// A Hugging Face tokenizer.json. It never changes, so any number of threads may use it.
class Tokenizer {
 public:
  /// Reads a tokenizer.json, or the one in a folder, and the settings beside it.
  static std::shared_ptr<const Tokenizer> load(const std::string& path);

  Tokenizer(const Spec& file, TokenizerSettings settings);

  /// Bytes that are not UTF-8 are read as U+FFFD.
  Encoding encode(std::string_view text, const EncodeOptions& options = {}) const;

  /// Ids that have no token are skipped, since models often have more outputs than tokens.
  std::string decode(std::span<const TokenId> ids, bool skips_special_tokens) const;

  /// One more than the highest id.
  size_t size() const;

  /// A token as the vocabulary spells it, such as "Ġthe".
  std::optional<std::string_view> token(TokenId id) const;
  TokenId find(std::string_view token) const;

  /// The token that the settings call `name`, such as "eos_token", or kNoToken.
  TokenId special_token(std::string_view name) const;

  const TokenizerSettings& settings() const { return settings_; }

 private:
  friend class TokenStream;

  std::vector<TokenId> ids_of(std::string_view text) const;

  /// Appends to `output` what `decoder` makes of one more token.
  void decode_next(TokenId id, bool skips_special_tokens, Detokenizer& decoder,
                   std::string& output) const;

  std::unique_ptr<WordModel> model_;
  Normalizer normalizer_;
  AddedTokens added_tokens_;
  WordSplitter splitter_;
  Framing framing_;
  /// In its first state. Decoding works on copies.
  Detokenizer decoder_;
  TokenizerSettings settings_;
};

}  // namespace ferrule
