// A thread takes a block of queries of one head. It packs the keys and values a block at a time,
// and passes bands of its queries over them. The output holds the weighted sum so far.

#include <algorithm>
#include <array>
#include <limits>

#include "base/cancellation.h"
#include "kernels/internal/attention_methods.h"
#include "kernels/internal/product.h"
#include "kernels/internal/scratch.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

// The scores of a band take 24 KiB, and stay in the first cache. These two sizes settle the order
// of every sum, and blocks of queries are whole bands, so the team's size plays no part.
constexpr int64_t kBandQueries = 4 * kTileRows;
constexpr int64_t kBlockKeys = 256;

// Enough that packing the keys again for each block of queries costs little.
constexpr int64_t kMostBands = 32;

struct TileSpace {
  float* keys;
  float* values;
  float* scores;
  SoftmaxState* states;
  size_t bytes;

  TileSpace(const Primitives& simd, const Attention& problem, std::byte* memory) {
    const int64_t block_keys = std::min(problem.keys, kBlockKeys);
    ScratchLayout layout(memory);
    keys = layout.take<float>(packed_floats(simd, problem.head_size, block_keys));
    values = layout.take<float>(packed_floats(simd, block_keys, problem.value_size));
    scores = layout.take<float>(packed_floats(simd, kBandQueries, block_keys));
    states = layout.take<SoftmaxState>(kMostBands * kBandQueries);
    bytes = layout.bytes();
  }
};

/// The queries [begin, end) of one head.
class QueryBlock {
 public:
  QueryBlock(const Primitives& simd, const Attention& problem, int64_t batch, int64_t head,
             int64_t begin, int64_t end, std::byte* scratch)
      : simd_(simd),
        problem_(problem),
        space_(simd, problem, scratch),
        batch_(batch),
        head_(head),
        begin_(begin),
        end_(end),
        sight_(problem, batch) {}

  void run() const {
    std::fill_n(space_.states, end_ - begin_,
                SoftmaxState{-std::numeric_limits<float>::infinity(), 0});
    const int64_t key_head = head_ / (problem_.heads / problem_.key_heads);
    const int64_t keys = sight_.end(end_ - 1);
    for (int64_t key = first_block(begin_); key < keys; key += kBlockKeys) {
      check_cancelled();
      const int64_t packed = std::min(kBlockKeys, keys - key);
      prefetch_band(begin_);
      pack_panels(simd_, {problem_.key.row(batch_, key_head, key), 1, problem_.key.row_stride},
                  problem_.head_size, packed, space_.keys);
      pack_panels(simd_, {problem_.value.row(batch_, key_head, key), problem_.value.row_stride},
                  packed, problem_.value_size, space_.values);
      for (int64_t query = begin_; query < end_; query += kBandQueries) {
        const int64_t rows = std::min(kBandQueries, end_ - query);
        add_band(query, rows, key, packed);
        if (key + packed == keys) {
          finish(query, rows);
        }
      }
    }
    for (int64_t query = begin_; query < end_ && first_block(begin_) >= keys; ++query) {
      std::fill_n(output(query), problem_.value_size, 0.0F);
    }
  }

 private:
  /// Where the first block of keys starts that a query can see into.
  int64_t first_block(int64_t query) const { return sight_.begin(query) / kBlockKeys * kBlockKeys; }

  float* output(int64_t query) const { return problem_.output.row(batch_, head_, query); }

  void scale_outputs(int64_t first, int64_t rows, const float* factors) const {
    const int64_t stride = problem_.output.row_stride;
    simd_.combine(Arithmetic::kMultiply, {output(first), false, stride}, {factors, true, 1},
                  {rows, problem_.value_size, output(first), stride});
  }

  /// A head's rows lie far apart, where the processor does not see them coming.
  void prefetch_band(int64_t first) const {
    for (int64_t query = first; query < std::min(first + kBandQueries, end_); ++query) {
      const float* row = problem_.query.row(batch_, head_, query);
      for (int64_t column = 0; column < problem_.head_size; column += kLineFloats) {
        __builtin_prefetch(row + column, 0, 2);
      }
    }
  }

  /// Adds what the `packed` keys from `key` on give to the `rows` queries from `first` on.
  void add_band(int64_t first, int64_t rows, int64_t key, int64_t packed) const {
    const int64_t keys = std::min(packed, sight_.end(first + rows - 1) - key);
    if (keys <= 0 || key < first_block(first)) {
      return;
    }
    const bool continues = key > first_block(first);
    // The spare columns of the last panel are computed too, which is quicker than sparing them.
    const int64_t stride = round_up(keys, simd_.lanes);
    multiply_matrix(simd_, problem_.query.row(batch_, head_, first), problem_.query.row_stride,
                    problem_.head_size,
                    {.rows = rows,
                     .columns = stride,
                     .b = space_.keys,
                     .panel_stride = problem_.head_size * simd_.panel_width,
                     .c = space_.scores,
                     .c_stride = stride,
                     .alpha = problem_.scale});

    prefetch_band(first + rows);
    std::array<ScoreRun, kBandQueries> runs;
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t query = first + row;
      float* scores = space_.scores + row * stride;
      const int64_t hidden = std::clamp<int64_t>(sight_.begin(query) - key, 0, keys);
      const int64_t seen = std::clamp<int64_t>(sight_.end(query) - key, 0, keys);
      runs[row] = score_run(simd_, problem_, {batch_, head_, query, key + hidden}, scores + hidden,
                            seen - hidden, space_.states[query - begin_]);
      std::fill_n(scores, hidden, 0.0F);
      std::fill(scores + seen, scores + keys, 0.0F);
    }
    std::array<float, kBandQueries> factors;
    simd_.softmax_steps(std::span(runs).first(rows), factors.data());
    if (continues) {
      scale_outputs(first, rows, factors.data());
    }

    multiply_matrix(simd_, space_.scores, stride, keys,
                    {.rows = rows,
                     .columns = problem_.value_size,
                     .b = space_.values,
                     .panel_stride = packed * simd_.panel_width,
                     .c = output(first),
                     .c_stride = problem_.output.row_stride,
                     .epilogue = {.residual = continues ? output(first) : nullptr,
                                  .residual_stride = problem_.output.row_stride}});
  }

  void finish(int64_t first, int64_t rows) const {
    std::array<float, kBandQueries> factors;
    for (int64_t query = first; query < first + rows; ++query) {
      const float sum = space_.states[query - begin_].sum;
      const bool is_empty = sight_.begin(query) == sight_.end(query) || gives_zeros(problem_, sum);
      if (is_empty) {
        std::fill_n(output(query), problem_.value_size, 0.0F);
      }
      factors[query - first] = is_empty ? 1 : 1 / sum;
    }
    scale_outputs(first, rows, factors.data());
  }

  const Primitives& simd_;
  const Attention& problem_;
  TileSpace space_;
  int64_t batch_;
  int64_t head_;
  int64_t begin_;
  int64_t end_;
  Sight sight_;
};

}  // namespace

size_t tiled_attention_scratch_bytes(const Primitives& simd, const Attention& problem,
                                     int threads) {
  return TileSpace(simd, problem, nullptr).bytes * threads;
}

void attend_in_tiles(const Primitives& simd, Team& team, const Attention& problem,
                     std::byte* scratch) {
  const int64_t heads = problem.batch * problem.heads;
  // Each further block of a head packs its keys again, so heads are cut only to feed the team.
  const int64_t bands = ceil_div(problem.queries, kBandQueries);
  const int64_t blocks = std::clamp(ceil_div(team.size() > 1 ? 4 * team.size() : 1, heads),
                                    ceil_div(bands, kMostBands), bands);
  const size_t seat_bytes = tiled_attention_scratch_bytes(simd, problem, 1);
  team.for_each(heads * blocks, [&](int64_t index, int seat) {
    const int64_t head = index / blocks;
    const int64_t begin = bands * (index % blocks) / blocks * kBandQueries;
    const int64_t end = bands * (index % blocks + 1) / blocks * kBandQueries;
    QueryBlock(simd, problem, head / problem.heads, head % problem.heads, begin,
               std::min(end, problem.queries), scratch + seat * seat_bytes)
        .run();
  });
}

}  // namespace ferrule::kernels
