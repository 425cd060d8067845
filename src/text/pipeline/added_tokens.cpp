#include "text/pipeline/added_tokens.h"

#include <algorithm>

#include "base/unicode.h"

namespace ferrule {
namespace {

bool touches_word(std::string_view before, std::string_view after) {
  return (!before.empty() && is_word_character(last_character(before).code)) ||
         (!after.empty() && is_word_character(first_character(after).code));
}

}  // namespace

AddedTokens::AddedTokens(const Spec& spec, const Vocabulary& vocabulary,
                         const Normalizer& normalizer) {
  // As in Hugging Face's library, the ids in the file do not count: a token that the vocabulary
  // lacks gets the next number after it.
  std::map<std::string_view, TokenId> ids;
  auto next = static_cast<TokenId>(vocabulary.size());
  for (size_t i = 0; !spec.is_null() && i < spec.size(); ++i) {
    const Spec token = spec.at(i);
    const std::string& content = token["content"].string();
    if (content.empty()) {
      continue;
    }
    TokenId& id = ids.try_emplace(content, vocabulary.find(content)).first->second;
    id = id != kNoToken ? id : next++;
    const bool is_special = token["special"].flag(false);
    const bool is_normalized = token["normalized"].flag(!is_special);
    tokens_[id] = {.content = is_normalized ? normalizer.apply(content) : content,
                   .is_special = is_special,
                   .is_normalized = is_normalized,
                   .is_single_word = token["single_word"].flag(false),
                   .strips_left = token["lstrip"].flag(false),
                   .strips_right = token["rstrip"].flag(false)};
  }

  std::vector<Trie::Entry> all;
  std::vector<Trie::Entry> raw;
  std::vector<Trie::Entry> normalized;
  for (const auto& [content, id] : ids) {
    const AddedToken& added = tokens_.at(id);
    all.push_back({content, id});
    (added.is_normalized ? normalized : raw).push_back({added.content, id});
  }
  by_content_ = Trie(std::move(all));
  in_raw_text_ = Trie(std::move(raw));
  in_normalized_text_ = Trie(std::move(normalized));
}

const AddedToken* AddedTokens::token(TokenId id) const {
  const auto found = tokens_.find(id);
  return found != tokens_.end() ? &found->second : nullptr;
}

void AddedTokens::split(Fragment fragment, bool is_normalized, FunctionRef<void(TokenId)> on_token,
                        OnFragment on_text) const {
  const std::string_view text = fragment.text;
  const Trie& trie = is_normalized ? in_normalized_text_ : in_raw_text_;
  size_t done = 0;
  size_t spaces_end = 0;  // Of the last run of white space, which is measured only once.
  const auto report = [&](std::string_view between) {
    if (!between.empty()) {
      on_text({between, fragment.is_first && done == 0});
    }
  };
  for (size_t begin = 0, end = 0; begin < text.size(); begin = end) {
    const Trie::Match match = trie.longest_prefix(text.substr(begin));
    end = begin + std::max<size_t>(1, match.size);
    const AddedToken* added = match.id != kNoToken ? token(match.id) : nullptr;
    if (added == nullptr ||
        (added->is_single_word && touches_word(text.substr(0, begin), text.substr(end)))) {
      continue;
    }
    if (done < begin) {
      const std::string_view between = text.substr(done, begin - done);
      report(added->strips_left ? strip_end(between, is_white_space) : between);
    }
    on_token(match.id);
    if (added->strips_right && spaces_end < end) {
      spaces_end = text.size() - strip_start(text.substr(end), is_white_space).size();
    }
    done = added->strips_right ? spaces_end : end;
  }
  report(text.substr(done));
}

}  // namespace ferrule
