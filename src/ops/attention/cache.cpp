#include "ops/attention/cache.h"

#include <utility>

namespace ferrule {

Value* chunk_positions(Builder& builder, Value* starts, Value* width) {
  AttentionSteps steps(builder);
  return builder.add("Add", {steps.unsqueeze(starts, {1}), steps.positions(width)});
}

Heads attend_in_cache(Builder& builder, AttentionCall call, KeyValueCache& cache, Value* starts) {
  AttentionSteps steps(builder);
  cache.keys = builder.add("TensorScatter", {cache.keys, steps.heads_first(call.key), starts});
  cache.values =
      builder.add("TensorScatter", {cache.values, steps.heads_first(call.value), starts});
  call.key = {cache.keys};
  call.value = {cache.values};
  call.key_lengths = builder.add("Add", {starts, steps.rows(call.query)});
  call.causal = "length";
  call.grouped = true;
  return steps.attend(std::move(call));
}

}  // namespace ferrule
