#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/files/spec.h"
#include "text/pipeline/trie.h"

namespace ferrule {

/// Sixteen times the largest vocabulary in use. It bounds what a small file can make us allocate.
constexpr TokenId kLargestTokenId = (1 << 22) - 1;

/// A model's tokens and their ids.
class Vocabulary {
 public:
  /// Reads {TOKEN: ID} or [[TOKEN, SCORE]].
  explicit Vocabulary(const Spec& spec);

  const Trie& trie() const { return trie_; }
  TokenId find(std::string_view token) const { return trie_.find(token); }
  std::optional<std::string_view> token(TokenId id) const;

  /// The number of tokens. It is less than `end()` if some ids are unused.
  size_t size() const { return size_; }
  TokenId end() const { return static_cast<TokenId>(places_.size()); }

  /// Appends the tokens "<0x41>" and so on for `bytes`. Returns false, having appended nothing, if
  /// one of them is missing.
  bool append_bytes(std::string_view bytes, std::vector<TokenId>& ids) const;

 private:
  static constexpr uint32_t kUnused = UINT32_MAX;

  struct Place {
    uint32_t offset = kUnused;
    uint32_t size = 0;
  };

  std::string tokens_;
  std::vector<Place> places_;
  size_t size_ = 0;
  Trie trie_;
  std::array<TokenId, 256> byte_ids_{};
};

}  // namespace ferrule
