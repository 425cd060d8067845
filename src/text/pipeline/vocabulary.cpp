#include "text/pipeline/vocabulary.h"

#include <algorithm>

namespace ferrule {

Vocabulary::Vocabulary(const Spec& spec) {
  std::vector<Trie::Entry> entries;
  if (spec.is_array()) {
    spec.for_each_item([&](const Spec& scored) {
      entries.push_back({scored.at(0).string(), static_cast<TokenId>(entries.size())});
    });
  } else {
    spec.for_each_member([&](const std::string& token, const Spec& id) {
      entries.push_back({token, id.index(kLargestTokenId)});
    });
  }
  for (const Trie::Entry& entry : entries) {
    if (tokens_.size() + entry.key.size() >= kUnused || entry.id > kLargestTokenId) {
      spec.reject("is too large");
    }
    places_.resize(std::max<size_t>(places_.size(), entry.id + 1));
    places_[entry.id] = {static_cast<uint32_t>(tokens_.size()),
                         static_cast<uint32_t>(entry.key.size())};
    tokens_ += entry.key;
  }
  size_ = entries.size();
  trie_ = Trie(std::move(entries));
  for (size_t byte = 0; byte < byte_ids_.size(); ++byte) {
    byte_ids_[byte] = find(text("<0x{:02X}>", byte));
  }
}

std::optional<std::string_view> Vocabulary::token(TokenId id) const {
  if (id < 0 || id >= end() || places_[id].offset == kUnused) {
    return std::nullopt;
  }
  return std::string_view(tokens_).substr(places_[id].offset, places_[id].size);
}

bool Vocabulary::append_bytes(std::string_view bytes, std::vector<TokenId>& ids) const {
  const size_t before = ids.size();
  for (const char byte : bytes) {
    ids.push_back(byte_ids_[static_cast<unsigned char>(byte)]);
    if (ids.back() == kNoToken) {
      ids.resize(before);
      return false;
    }
  }
  return true;
}

}  // namespace ferrule
