#include "generate/model/rewrite/source_attention.h"

#include <algorithm>

#include "base/error.h"

namespace ferrule {

SourceAttention::SourceAttention(Graph& graph, const DecoderSignature& signature,
                                 std::span<const AttentionHead> watched)
    : graph_(graph), signature_(signature), watched_(watched) {
  for (const DecoderSignature::SourceCache& cache : signature.source_caches) {
    if (cache.empty.size() != 4 || cache.empty[0] != 1 || cache.empty[2] != 0) {
      refuse("\"{}\" is not [batch, heads, length, size]", cache.output);
    }
    old_caches_.push_back(graph.inputs()[cache.input]);
  }
}

Dims SourceAttention::shape_of(const Value* cache, const Dim& rows, const Dim& length) const {
  const Shape& empty =
      signature_.source_caches[std::ranges::find(old_caches_, cache) - old_caches_.begin()].empty;
  return {rows, empty[1], length, empty[3]};
}

Value* SourceAttention::add_inputs(std::span<const AttentionSite> sites, const Dim& rows,
                                   const Dim& capacity) {
  std::vector<size_t> order;
  for (const AttentionSite& site : sites) {
    if (site.reads_source()) {
      order.insert(order.end(), {site.keys.cache, site.values.cache});
    }
  }
  if (order.size() != old_caches_.size() ||
      (!watched_.empty() && 2 * watched_.back().layer >= std::ssize(order))) {
    refuse("not every layer has one attention to the source that Ferrule knows");
  }
  if (!watched_.empty()) {
    const int64_t size = signature_.source_caches[0].empty[3];
    queries_ = graph_.add_input(
        "queries", {ElementType::kFloat32, Dims{rows, std::ssize(watched_), capacity, size}});
  }
  const Dim length = Dim::unknown() + 1;
  for (const size_t cache : order) {
    caches_.push_back(
        graph_.add_input(signature_.source_caches[cache].output,
                         {ElementType::kFloat32, shape_of(old_caches_[cache], 1, length)}));
  }
  return queries_;
}

Heads SourceAttention::attend(Builder& builder, AttentionCall call, Value* starts) {
  AttentionSteps steps(builder);
  Shape heads;
  for (const AttentionHead& watched : watched_) {
    if (watched.layer == layer_) {
      heads.push_back(watched.head);
    }
  }
  if (!heads.empty()) {
    Value* chosen = builder.add("Gather", {steps.heads_first(call.query), builder.integers(heads)},
                                {{"axis", int64_t{1}}});
    new_queries_.push_back(
        builder.add("Mul", {chosen, builder.scalar(call.scale.value_or(1), chosen)}));
    if (layer_ == watched_.back().layer) {
      Value* all = builder.add("Concat", new_queries_, {{"axis", int64_t{1}}});
      queries_ = builder.add("TensorScatter", {queries_, all, starts});
    }
  }
  call.key = {caches_[2 * layer_]};
  call.value = {caches_[2 * layer_ + 1]};
  call.grouped = true;
  ++layer_;
  return steps.attend(call);
}

}  // namespace ferrule
