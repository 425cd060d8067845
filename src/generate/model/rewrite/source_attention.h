#pragma once

#include <span>
#include <vector>

#include "generate/model/rewrite/attention_sites.h"
#include "generate/model/signature.h"

namespace ferrule {

/// The part of the in-place rewrite that is about a source. All rows attend to one, whose keys and
/// values are inputs. The queries of some heads are kept in a cache of their own, so that their
/// attention can be worked out afterwards, and only if it is wanted.
class SourceAttention {
 public:
  /// Any length would do.
  static constexpr int64_t kTrialLength = 5;

  /// The graph's inputs are still the exported ones.
  SourceAttention(Graph& graph, const DecoderSignature& signature,
                  std::span<const AttentionHead> watched);

  const Values& old_caches() const { return old_caches_; }
  Dims shape_of(const Value* cache, const Dim& rows, const Dim& length) const;

  /// Adds the cache of queries, if any head is watched, and then the keys and values of each site.
  /// Returns the former, or null.
  Value* add_inputs(std::span<const AttentionSite> sites, const Dim& rows, const Dim& capacity);

  /// For each site that reads the source, in order. The call has all but its keys and values.
  Heads attend(Builder& builder, AttentionCall call, Value* starts);

  /// After the last site. Null if there is no such cache.
  Value* updated_queries() const { return queries_; }

 private:
  Graph& graph_;
  const DecoderSignature& signature_;
  std::span<const AttentionHead> watched_;
  Values old_caches_;
  Values caches_;  // Keys and values in turn.
  Value* queries_ = nullptr;
  Values new_queries_;
  int64_t layer_ = 0;
};

}  // namespace ferrule
