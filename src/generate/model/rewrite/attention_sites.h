#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "generate/model/rewrite/probe.h"
#include "ops/attention/lowering.h"

namespace ferrule {

/// Where an exported graph puts new keys or values behind the earlier ones.
struct CacheAppend {
  size_t cache = 0;         ///< A position among the pasts.
  Value* added = nullptr;   ///< [batch, cache heads, width, size]
  Value* result = nullptr;  ///< The past and then those.
};

/// An attention of an exported graph, shown to be causal attention to a past and the new tokens, or
/// unmasked attention to a source. Then nothing is added, and a cache is one of the source's.
struct AttentionSite {
  bool reads_source() const { return keys.added == nullptr; }

  Node* last = nullptr;  ///< Its one output is the result, which is laid out like the query.
  /// If it has rank 3, the heads are folded into the batch.
  Heads query;
  int64_t heads = 0;
  CacheAppend keys;
  CacheAppend values;
  float scale = 1;
  float softcap = 0;
  int64_t window = 0;
};

/// Finds them, whether they are spelled out or are ferrule.Attention. The first trial is a small
/// one, with several rows and tokens and a past. Masks are judged by `mask_trials`, which are as
/// `causal_window` takes them. Throws for attention to a past that it cannot account for.
std::vector<AttentionSite> find_attention_sites(Graph& graph, const Values& pasts,
                                                const Values& source_caches,
                                                std::span<const ProbeCase> trials,
                                                std::span<const ProbeCase* const> mask_trials,
                                                Team& team);

/// The value before any casts among floats.
Value* before_casts(Value* value);

}  // namespace ferrule
