#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "text/files/spec.h"
#include "text/pipeline/vocabulary.h"

namespace ferrule {

/// What tokenizer.json calls the model: it turns one word into tokens.
class WordModel {
 public:
  explicit WordModel(const Spec& spec) : vocabulary_(spec["vocab"]) {}
  virtual ~WordModel() = default;

  /// The word is not empty.
  virtual void encode(std::string_view word, std::vector<TokenId>& ids) const = 0;

  const Vocabulary& vocabulary() const { return vocabulary_; }

 protected:
  /// The id for a piece that the vocabulary lacks. Throws if `unknown` is not a token either.
  static TokenId stand_in(TokenId unknown, std::string_view piece);

 private:
  Vocabulary vocabulary_;
};

std::unique_ptr<WordModel> read_word_model(const Spec& spec);

std::unique_ptr<WordModel> read_byte_pair_model(const Spec& spec);
std::unique_ptr<WordModel> read_unigram_model(const Spec& spec);

}  // namespace ferrule
