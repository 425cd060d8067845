#include "text/pipeline/trie.h"

#include <algorithm>

namespace ferrule {

Trie::Trie(std::vector<Entry> entries) : nodes_(1), labels_(1) {
  std::stable_sort(entries.begin(), entries.end(),
                   [](const Entry& a, const Entry& b) { return a.key < b.key; });

  // The entries from `begin` to `end` share their first `depth` bytes, which lead to `node`.
  struct Branch {
    size_t node, depth, begin, end;
  };
  std::vector<Branch> pending = {{0, 0, 0, entries.size()}};
  while (!pending.empty()) {
    auto [node, depth, begin, end] = pending.back();
    pending.pop_back();
    for (; begin < end && entries[begin].key.size() == depth; ++begin) {
      nodes_[node].id = entries[begin].id;
    }
    nodes_[node].first_child = nodes_.size();
    while (begin < end) {
      const char label = entries[begin].key[depth];
      size_t next = begin + 1;
      while (next < end && entries[next].key[depth] == label) {
        ++next;
      }
      pending.push_back({nodes_.size(), depth + 1, begin, next});
      nodes_.emplace_back();
      labels_.push_back(label);
      ++nodes_[node].child_count;
      begin = next;
    }
  }
}

const Trie::Node* Trie::descend(std::string_view key) const {
  const Node* node = nodes_.data();
  for (size_t i = 0; node != nullptr && i < key.size(); ++i) {
    node = child(*node, key[i]);
  }
  return node;
}

TokenId Trie::find(std::string_view key) const {
  const Node* node = descend(key);
  return node != nullptr ? node->id : kNoToken;
}

Trie::Match Trie::longest_prefix(std::string_view text, std::string_view stem) const {
  Match longest;
  for_each_prefix(text, stem, [&](Match match) { longest = match; });
  return longest;
}

}  // namespace ferrule
