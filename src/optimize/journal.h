#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"
#include "support/function_ref.h"

namespace ferrule {

// The rewrites that are no rules.
inline constexpr std::string_view kFoldConstants = "fold_constants";
inline constexpr std::string_view kInlineBranch = "inline_branch";
inline constexpr std::string_view kMergeDuplicates = "merge_duplicates";
inline constexpr std::string_view kZeroDenormalWeights = "zero_denormal_weights";

/// Which rewrites may be made.
struct RewriteLimits {
  std::set<std::string, std::less<>> disabled;
  /// Only the first so many are made. Bisecting this finds the one that changes a result.
  size_t most = SIZE_MAX;
};

/// Every rewrite is made through this, which keeps to the limits and notes what was done.
class Journal {
 public:
  static constexpr size_t kNoNode = SIZE_MAX;

  struct Entry {
    std::string_view name;
    size_t node;  ///< The `Origin::index` of the node that was replaced, or `kNoNode`.
  };

  explicit Journal(RewriteLimits limits) : limits_(std::move(limits)) {}

  /// Tries a rewrite of `node`, which may be null, unless that is not permitted.
  bool attempt(std::string_view name, const Node* node, FunctionRef<bool()> rewrite) {
    const Entry entry{name, node != nullptr ? node->origins.front().index : kNoNode};
    if (entries_.size() >= limits_.most || limits_.disabled.contains(name) || !rewrite()) {
      return false;
    }
    entries_.push_back(entry);
    return true;
  }

  const std::vector<Entry>& entries() const { return entries_; }

 private:
  RewriteLimits limits_;
  std::vector<Entry> entries_;
};

}  // namespace ferrule
