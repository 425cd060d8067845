#include "text/tokenizer.h"

#include <algorithm>
#include <utility>

#include "base/file.h"
#include "base/unicode.h"

namespace ferrule {

std::shared_ptr<const Tokenizer> Tokenizer::load(const std::string& path) {
  const std::string file = find_tokenizer_file(path);
  const TokenizerSettings settings = read_tokenizer_settings(folder_of(file));
  std::shared_ptr<const Tokenizer> tokenizer;
  read_json_file(
      file, [&](const Spec& spec) { tokenizer = std::make_shared<Tokenizer>(spec, settings); });
  return tokenizer;
}

Tokenizer::Tokenizer(const Spec& file, TokenizerSettings settings)
    : model_(read_word_model(file["model"])),
      normalizer_(file["normalizer"]),
      added_tokens_(file["added_tokens"], model_->vocabulary(), normalizer_),
      splitter_(file["pre_tokenizer"]),
      framing_(file["post_processor"]),
      decoder_(file["decoder"]),
      settings_(std::move(settings)) {}

std::vector<TokenId> Tokenizer::ids_of(std::string_view text) const {
  std::vector<TokenId> ids;
  const auto add_token = [&](TokenId id) { ids.push_back(id); };
  const auto add_word = [&](Fragment word) { model_->encode(word.text, ids); };
  const auto add_normalized = [&](Fragment fragment) { splitter_.split(fragment, add_word); };
  added_tokens_.split({repair_utf8(text), true}, false, add_token, [&](Fragment raw) {
    added_tokens_.split({normalizer_.apply(raw.text), raw.is_first}, true, add_token,
                        add_normalized);
  });
  return ids;
}

Encoding Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  const std::vector<TokenId> first = ids_of(text);
  const std::vector<TokenId> second = ids_of(options.pair.value_or(""));
  std::vector<std::span<const TokenId>> texts = {first};
  if (options.pair) {
    texts.emplace_back(second);
  }
  return framing_.apply(std::move(texts), options.adds_special_tokens, options.max_length);
}

void Tokenizer::decode_next(TokenId id, bool skips_special_tokens, Detokenizer& decoder,
                            std::string& output) const {
  require(id >= 0, "the token id {} is negative", id);
  const AddedToken* added = added_tokens_.token(id);
  if (skips_special_tokens && added != nullptr && added->is_special) {
    return;
  }
  if (const std::optional<std::string_view> piece = token(id)) {
    decoder.feed(piece, output);
  }
}

std::string Tokenizer::decode(std::span<const TokenId> ids, bool skips_special_tokens) const {
  Detokenizer decoder = decoder_;
  std::string output;
  for (const TokenId id : ids) {
    decode_next(id, skips_special_tokens, decoder, output);
  }
  decoder.feed(std::nullopt, output);
  return output;
}

size_t Tokenizer::size() const {
  return std::max(model_->vocabulary().end(), added_tokens_.end());
}

std::optional<std::string_view> Tokenizer::token(TokenId id) const {
  if (const AddedToken* added = added_tokens_.token(id)) {
    return added->content;
  }
  return model_->vocabulary().token(id);
}

TokenId Tokenizer::find(std::string_view token) const {
  const TokenId added = added_tokens_.find(token);
  return added != kNoToken ? added : model_->vocabulary().find(token);
}

TokenId Tokenizer::special_token(std::string_view name) const {
  const auto found = settings_.special_tokens.find(name);
  return found != settings_.special_tokens.end() ? find(found->second) : kNoToken;
}

}  // namespace ferrule
