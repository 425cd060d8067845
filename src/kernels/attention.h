#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/team.h"
#include "kernels/kernels.h"

namespace ferrule::kernels {

/// A [batch, head, row, column] tensor whose columns are contiguous. A stride of 0 broadcasts.
template <typename T>
struct HeadsView {
  T* data = nullptr;
  int64_t batch_stride = 0;
  int64_t head_stride = 0;
  int64_t row_stride = 0;

  T* row(int64_t batch, int64_t head, int64_t index) const {
    return data + batch * batch_stride + head * head_stride + index * row_stride;
  }
};

/// output = softmax(cap(scale * query * transpose(key)) + mask) * value, for each batch entry and
/// head.
///
/// The mask is added in float32 as a graph would add it: a row masked wholly with the lowest float
/// attends evenly, and one masked wholly with -infinity gives NaN. `causal` and `key_lengths` take
/// keys out of the softmax altogether, and a query that they leave no key gives zeros.
struct Attention {
  int64_t batch = 1;
  int64_t heads = 1;
  int64_t key_heads = 1;  ///< Divides `heads`; head h reads key head h / (heads / key_heads).
  int64_t queries = 0;
  int64_t keys = 0;
  int64_t head_size = 0;
  int64_t value_size = 0;
  HeadsView<const float> query;  ///< [batch, heads, queries, head_size]
  HeadsView<const float> key;    ///< [batch, key_heads, keys, head_size]
  HeadsView<const float> value;  ///< [batch, key_heads, keys, value_size]
  HeadsView<const float> mask;   ///< [batch, heads, queries, keys]; null data for none.
  HeadsView<float> output;       ///< [batch, heads, queries, value_size]
  float scale = 1;
  float softcap = 0;    ///< If positive, cap(x) is softcap * tanh(x / softcap).
  bool causal = false;  ///< Query i sees only the keys up to and including i + causal_offset.
  int64_t causal_offset = 0;
  bool offset_from_length = false;  ///< A batch entry's valid keys are added to the offset.
  int64_t window = 0;  ///< If positive, a causal query sees only this many keys, its own included.
  /// How many keys of each batch entry are valid, or null if all are. Values are clamped to
  /// [0, keys]. The keys, values and mask beyond them are never read.
  const int64_t* key_lengths = nullptr;
  bool zero_masked_rows = false;  ///< A row masked wholly with -infinity gives zeros, not NaN.
  bool zero_nan_rows = false;     ///< So does any other row whose softmax is NaN.
  /// Where the mask is this or lower, it is the score, even if the product is NaN or infinite.
  std::optional<float> replacing_mask;
};

/// Depends on the sizes alone, and suffices for any team of up to `threads`.
size_t attention_scratch_bytes(const Kernels& kernels, const Attention& problem, int threads);

void attend(const Kernels& kernels, Team& team, const Attention& problem, std::byte* scratch);

}  // namespace ferrule::kernels
