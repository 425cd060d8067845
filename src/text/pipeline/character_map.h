#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "text/files/spec.h"

namespace ferrule {

/// SentencePiece's precompiled normalisation rules: a double-array trie from pieces of text to
/// their replacements.
class CharacterMap {
 public:
  /// Reads the rules in Base64.
  explicit CharacterMap(const Spec& spec);

  std::string apply(std::string_view text) const;

 private:
  /// The replacement for the shortest key that `piece` starts with.
  std::optional<std::string_view> replacement(std::string_view piece) const;

  std::vector<uint32_t> units_;
  /// Each ends in a zero.
  std::string replacements_;
};

}  // namespace ferrule
