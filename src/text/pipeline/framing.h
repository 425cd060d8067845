#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "text/files/spec.h"
#include "text/pipeline/trie.h"

namespace ferrule {

struct Encoding {
  std::vector<TokenId> ids;
  /// For each token, the segment that a model such as BERT is told it belongs to.
  std::vector<int32_t> type_ids;
};

/// What tokenizer.json calls the post-processor: it puts special tokens around one text or two.
class Framing {
 public:
  explicit Framing(const Spec& spec);

  /// Joins one or two texts. Unless `max_length` is 0, their ends are cut off, the longer one's
  /// first, until the result has at most so many tokens.
  Encoding apply(std::vector<std::span<const TokenId>> texts, bool adds_special_tokens,
                 size_t max_length) const;

 private:
  /// A special token, or with kNoToken one of the texts.
  struct Slot {
    TokenId id = kNoToken;
    size_t text = 0;
    int32_t type = 0;
  };

  static std::vector<Slot> read_template(const Spec& spec, const char* key, size_t text_count);

  std::vector<Slot> single_ = {{.text = 0}};
  std::vector<Slot> pair_ = {{.text = 0}, {.text = 1, .type = 1}};
};

}  // namespace ferrule
