#pragma once

#include <cstdint>

#include "graph/attributes.h"
#include "graph/shape.h"

// ferrule.Attention, version 1: the one form that all attention takes inside Ferrule.
//
//     output = softmax(cap(scale * query * transpose(key)) + mask) * value
//
// Inputs
//   query, key, value  Rank 4: [batch, heads, rows, size], or [batch, rows, heads, size] where the
//                      attribute `query_rows_first`, `key_rows_first` or `value_rows_first` is set.
//   mask               Optional. Added to the scores [batch, heads, queries, keys], with which it
//                      broadcasts.
//   key_lengths        Optional, int64 [batch]. The keys from that length on are left out.
// Output               [batch, heads, queries, value size], or rows first with `output_rows_first`.
// Attributes
//   scale              1 by default.
//   grouped            Query head h reads key head h / (heads / key heads). Without it, heads
//                      broadcast, as batches always do.
//   causal             "none", or where the queries stand among the keys. A query sees the keys up
//                      to its own position. "start": query i is at i. "end": the last query is at
//                      the last key. "length": it is at the last key that `key_lengths` leaves.
//   window             If positive, a causal query sees only this many keys, its own included.
//   softcap            If positive, cap(x) is softcap * tanh(x / softcap). Otherwise it is x.
//   zero_masked_rows   A row whose scores are all -infinity gives zeros rather than NaN. A query
//                      that `causal` or `key_lengths` leave no key always gives zeros.
//   zero_nan_rows      Any row whose softmax is NaN gives zeros.
//   mask_replaces      Where the mask is `kAbsorbsAnyScore` or lower, it is the score, even if the
//                      product there is NaN or infinite.

namespace ferrule {

/// Adding a number this low to any ordinary score gives the number itself.
inline constexpr float kAbsorbsAnyScore = -1e30F;

struct AttentionInput {
  enum Position { kQuery, kKey, kValue, kMask, kKeyLengths };
};

struct AttentionSettings {
  enum class Causal { kNone, kFromStart, kFromEnd, kFromLength };

  explicit AttentionSettings(const Attributes& attributes);

  float scale;
  bool grouped;
  Causal causal;
  int64_t window;
  float softcap;
  bool zero_masked_rows;
  bool zero_nan_rows;
  bool mask_replaces;
  bool query_rows_first;
  bool key_rows_first;
  bool value_rows_first;
  bool output_rows_first;

  /// Where the first query stands, if attention is causal. `length` keys of `keys` are valid.
  int64_t causal_offset(int64_t queries, int64_t keys, int64_t length) const {
    if (causal == Causal::kFromLength) {
      return length - queries;
    }
    return causal == Causal::kFromEnd ? keys - queries : 0;
  }
};

/// An operand's sizes and strides as [batch, heads, rows, size]. Axes of size 1 have stride 0.
struct HeadAxes {
  HeadAxes(const Shape& shape, bool rows_first);

  int64_t offset(int64_t batch, int64_t head, int64_t row) const {
    return batch * strides[0] + head * strides[1] + row * strides[2];
  }

  Shape sizes;
  Shape strides;
};

}  // namespace ferrule
