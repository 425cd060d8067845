#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace ferrule {

using TokenId = int32_t;
constexpr TokenId kNoToken = -1;

/// Maps strings to ids, and finds those that a text starts with.
class Trie {
 public:
  struct Entry {
    std::string_view key;
    TokenId id;
  };

  struct Match {
    size_t size = 0;
    TokenId id = kNoToken;
  };

  /// Of equal keys, the last counts. The keys are not referred to afterwards.
  explicit Trie(std::vector<Entry> entries = {});

  TokenId find(std::string_view key) const;

  /// The longest key that is `stem` and then a start of `text`, which `size` measures.
  Match longest_prefix(std::string_view text, std::string_view stem = {}) const;

  /// Calls `visit(Match)` for each such key, the shortest first. The start is never empty.
  template <typename Visit>
  void for_each_prefix(std::string_view text, std::string_view stem, const Visit& visit) const {
    const Node* node = descend(stem);
    for (size_t size = 0; node != nullptr && size < text.size();) {
      node = child(*node, text[size++]);
      if (node != nullptr && node->id != kNoToken) {
        visit(Match{size, node->id});
      }
    }
  }

 private:
  /// A node's children lie next to each other.
  struct Node {
    uint32_t first_child = 0;
    uint32_t child_count = 0;
    TokenId id = kNoToken;
  };

  const Node* child(const Node& node, char label) const {
    const std::string_view labels(labels_.data() + node.first_child, node.child_count);
    const size_t found = labels.find(label);
    return found == std::string_view::npos ? nullptr : &nodes_[node.first_child + found];
  }

  const Node* descend(std::string_view key) const;

  std::vector<Node> nodes_;
  /// For each node, the byte that leads to it.
  std::vector<char> labels_;
};

}  // namespace ferrule
