#include "text/pipeline/word_model.h"

#include "base/unicode.h"

namespace ferrule {
namespace {

/// Takes the longest token again and again. If that gets stuck, the whole word is unknown.
class WordPiece final : public WordModel {
 public:
  explicit WordPiece(const Spec& spec)
      : WordModel(spec),
        unknown_(vocabulary().find(spec["unk_token"].string())),
        prefix_(spec["continuing_subword_prefix"].string()),
        longest_word_(spec["max_input_chars_per_word"].index()) {}

  void encode(std::string_view word, std::vector<TokenId>& ids) const override {
    const size_t before = ids.size();
    if (count_characters(word) > longest_word_ || !append_pieces(word, ids)) {
      ids.resize(before);
      ids.push_back(stand_in(unknown_, word));
    }
  }

 private:
  bool append_pieces(std::string_view word, std::vector<TokenId>& ids) const {
    for (std::string_view prefix; !word.empty(); prefix = prefix_) {
      const Trie::Match piece = vocabulary().trie().longest_prefix(word, prefix);
      if (piece.id == kNoToken) {
        return false;
      }
      ids.push_back(piece.id);
      word.remove_prefix(piece.size);
    }
    return true;
  }

  TokenId unknown_;
  std::string prefix_;
  int64_t longest_word_;
};

class WordLevel final : public WordModel {
 public:
  explicit WordLevel(const Spec& spec)
      : WordModel(spec), unknown_(vocabulary().find(spec["unk_token"].string())) {}

  void encode(std::string_view word, std::vector<TokenId>& ids) const override {
    const TokenId id = vocabulary().find(word);
    ids.push_back(id != kNoToken ? id : stand_in(unknown_, word));
  }

 private:
  TokenId unknown_;
};

/// Older files do not name the type.
std::string_view implied_type(const Spec& spec) {
  if (!spec["merges"].is_null()) {
    return "BPE";
  }
  if (spec["vocab"].is_array()) {
    return "Unigram";
  }
  return spec["max_input_chars_per_word"].is_null() ? "WordLevel" : "WordPiece";
}

}  // namespace

TokenId WordModel::stand_in(TokenId unknown, std::string_view piece) {
  if (unknown == kNoToken) {
    fail(ErrorCode::kInvalidArgument,
         "the vocabulary has neither \"{}\" nor a token for unknown text",
         repair_utf8(piece.substr(0, 80)));
  }
  return unknown;
}

std::unique_ptr<WordModel> read_word_model(const Spec& spec) {
  if (spec.is_null()) {
    spec.reject("is missing, so this is not a tokenizer.json");
  }
  const std::string type = spec["type"].string(implied_type(spec));
  if (type == "BPE") {
    return read_byte_pair_model(spec);
  }
  if (type == "Unigram") {
    return read_unigram_model(spec);
  }
  if (type == "WordPiece") {
    return std::make_unique<WordPiece>(spec);
  }
  if (type == "WordLevel") {
    return std::make_unique<WordLevel>(spec);
  }
  spec.refuse_type();
}

}  // namespace ferrule
