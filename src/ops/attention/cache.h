#pragma once

#include "ops/attention/lowering.h"

// Attention over a cache that grows in place, version 1. No shape in it depends on how many tokens
// there have been, so a graph of these is bound once for each capacity and width of chunk.
//
//     keys'   = TensorScatter(keys, new keys, starts)
//     values' = TensorScatter(values, new values, starts)
//     output  = ferrule.Attention(query, keys', values', key_lengths = starts + width)
//               with causal = "length" and grouped heads
//
//   keys, values   [batch, cache heads, capacity, head size]
//   starts         int64 [batch]: how many tokens each row had before this chunk.
//   width          The rows of the query, and of the new keys and values. A decoding step has 1.
//
// Token i of row b stands at position starts[b] + i. Its key and value are written there, and its
// query sees positions 0 to starts[b] + i, or the last `window` of those. It is an error if
// starts[b] + width is over the capacity.
//
// A row with only n < width tokens is padded on the right, with any valid token. No real query sees
// the padding, and the next chunk, which starts at starts[b] + n, overwrites it. To rewind, lower
// the start. Positions from starts[b] + width on are not read by attention, and may hold anything.
//
// Make the caches inputs of the graph, with no other reader, and keys' and values' its outputs. A
// run that is offered the input tensor as that output then writes the new rows and nothing else.
// With any other memory for the output the result is the same, at the cost of a copy. On the CPU
// the caches should be float32, since narrower ones are converted in every run.
//
// com.microsoft.GroupQueryAttention is lowered to this, after a Pad that lengthens its past.

namespace ferrule {

struct KeyValueCache {
  Value* keys = nullptr;
  Value* values = nullptr;
};

/// The position of each token of a chunk, as int64 [batch, width]. `width` is int64 [1].
Value* chunk_positions(Builder& builder, Value* starts, Value* width);

/// Appends the call's keys and values to `cache`, which becomes keys' and values', and attends to
/// it. The result is laid out like the query.
Heads attend_in_cache(Builder& builder, AttentionCall call, KeyValueCache& cache, Value* starts);

}  // namespace ferrule
