#pragma once

#include <map>
#include <string>
#include <string_view>

#include "support/function_ref.h"
#include "text/files/spec.h"
#include "text/pipeline/normalizer.h"
#include "text/pipeline/vocabulary.h"
#include "text/pipeline/word_splitter.h"

namespace ferrule {

struct AddedToken {
  /// As it is looked for and decoded: normalised, if the token is matched in normalised text.
  std::string content;
  bool is_special;
  bool is_normalized;
  /// It matches only where no letter or digit is next to it.
  bool is_single_word;
  /// It takes the white space on that side with it.
  bool strips_left;
  bool strips_right;
};

/// Tokens such as "<|im_end|>", which are cut out of a text before the rest is split into words.
class AddedTokens {
 public:
  AddedTokens(const Spec& spec, const Vocabulary& vocabulary, const Normalizer& normalizer);

  /// By the content that the file gives.
  TokenId find(std::string_view content) const { return by_content_.find(content); }

  /// Null if no added token has this id.
  const AddedToken* token(TokenId id) const;

  /// One more than the highest id, or 0.
  TokenId end() const { return tokens_.empty() ? 0 : tokens_.rbegin()->first + 1; }

  /// Reports, in order, the tokens that match in raw or in normalised text, and the text between.
  void split(Fragment fragment, bool is_normalized, FunctionRef<void(TokenId)> on_token,
             OnFragment on_text) const;

 private:
  std::map<TokenId, AddedToken> tokens_;
  Trie by_content_;
  Trie in_raw_text_;
  Trie in_normalized_text_;
};

}  // namespace ferrule
