// A thread takes a span of the keys and values of one key head, and reads it once, where it lies,
// for all the heads that share it. The spans' weighted sums are then merged.

#include <algorithm>
#include <array>
#include <limits>

#include "kernels/internal/attention_methods.h"
#include "kernels/internal/scratch.h"
#include "support/integers.h"

namespace ferrule::kernels {
namespace {

// With heads of 64 a span is 64 KiB: some microseconds, and yet a few key heads share out evenly.
// It settles the order of every sum.
constexpr int64_t kSpanKeys = 128;

constexpr int64_t kRunsAtOnce = 8;

struct SpanSpace {
  int64_t spans;  ///< The most for one head.
  float* sums;    ///< [batch, heads, spans, value size]
  SoftmaxState* states;
  float* factors;  ///< [spans]
  float* scores;   ///< [threads, heads of a group, kSpanKeys]
  size_t bytes;

  SpanSpace(const Attention& problem, int threads, std::byte* memory)
      : spans(ceil_div(problem.keys, kSpanKeys)) {
    ScratchLayout layout(memory);
    sums = layout.take<float>(problem.batch * problem.heads * spans * problem.value_size);
    states = layout.take<SoftmaxState>(problem.batch * problem.heads * spans);
    factors = layout.take<float>(spans);
    scores = layout.take<float>(threads * (problem.heads / problem.key_heads) * kSpanKeys);
    bytes = layout.bytes();
  }
};

class SingleQuery {
 public:
  SingleQuery(const Primitives& simd, const Attention& problem, int threads, std::byte* scratch)
      : simd_(simd),
        problem_(problem),
        space_(problem, threads, scratch),
        group_(problem.heads / problem.key_heads) {}

  int64_t spans(int64_t batch) const {
    const Sight sight(problem_, batch);
    return ceil_div(sight.end(0) - sight.begin(0), kSpanKeys);
  }

  void sum_span(int64_t batch, int64_t key_head, int64_t span, int seat) const {
    // The spans of a head are of even length.
    const Sight sight(problem_, batch);
    const int64_t visible = sight.end(0) - sight.begin(0);
    const int64_t length = ceil_div(visible, spans(batch));
    const int64_t key = sight.begin(0) + span * length;
    const int64_t head = key_head * group_;
    SharedKeys shared{.heads = group_,
                      .count = std::min(length, sight.end(0) - key),
                      .size = problem_.head_size,
                      .rows = problem_.key.row(batch, key_head, key),
                      .row_stride = problem_.key.row_stride,
                      .scores = space_.scores + seat * group_ * kSpanKeys,
                      .score_stride = kSpanKeys};
    simd_.score_keys(shared, problem_.query.row(batch, head, 0), problem_.query.head_stride,
                     problem_.scale);
    for (int64_t first = 0; first < group_; first += kRunsAtOnce) {
      std::array<ScoreRun, kRunsAtOnce> runs;
      std::array<float, kRunsAtOnce> factors;
      const int64_t count = std::min(kRunsAtOnce, group_ - first);
      for (int64_t member = first; member < first + count; ++member) {
        SoftmaxState& state = space_.states[first_span(batch, head + member) + span];
        state = kEmpty;
        runs[member - first] = score_run(simd_, problem_, {batch, head + member, 0, key},
                                         shared.scores + member * kSpanKeys, shared.count, state);
      }
      simd_.softmax_steps(std::span(runs).first(count), factors.data());
    }
    shared.size = problem_.value_size;
    shared.rows = problem_.value.row(batch, key_head, key);
    shared.row_stride = problem_.value.row_stride;
    simd_.mix_values(shared, space_.sums + (first_span(batch, head) + span) * shared.size,
                     space_.spans * shared.size);
  }

  void merge(int64_t batch, int64_t head) const {
    const int64_t count = spans(batch);
    const SoftmaxState* states = space_.states + first_span(batch, head);
    float* factors = space_.factors;
    std::transform(states, states + count, factors, [](SoftmaxState state) { return state.max; });
    SoftmaxState whole = kEmpty;
    const ScoreRun run{factors, nullptr, count, &whole};
    float unused = 0;
    simd_.softmax_steps({&run, 1}, &unused);
    float sum = 0;
    for (int64_t span = 0; span < count; ++span) {
      sum += factors[span] * states[span].sum;
    }
    float* output = problem_.output.row(batch, head, 0);
    if (count == 0 || gives_zeros(problem_, sum)) {
      std::fill_n(output, problem_.value_size, 0.0F);
      return;
    }
    std::transform(factors, factors + count, factors, [sum](float factor) { return factor / sum; });
    simd_.mix_values({.heads = 1,
                      .count = count,
                      .size = problem_.value_size,
                      .rows = space_.sums + first_span(batch, head) * problem_.value_size,
                      .row_stride = problem_.value_size,
                      .scores = factors},
                     output, 0);
  }

 private:
  static constexpr SoftmaxState kEmpty = {-std::numeric_limits<float>::infinity(), 0};

  int64_t first_span(int64_t batch, int64_t head) const {
    return (batch * problem_.heads + head) * space_.spans;
  }

  const Primitives& simd_;
  const Attention& problem_;
  SpanSpace space_;
  int64_t group_;
};

}  // namespace

size_t single_query_scratch_bytes(const Attention& problem, int threads) {
  return problem.heads > 0 ? SpanSpace(problem, threads, nullptr).bytes : 0;
}

void attend_single_query(const Primitives& simd, Team& team, const Attention& problem,
                         std::byte* scratch) {
  const SingleQuery work(simd, problem, team.size(), scratch);
  int64_t most_spans = 0;
  for (int64_t batch = 0; batch < problem.batch; ++batch) {
    most_spans = std::max(most_spans, work.spans(batch));
  }
  team.for_each(problem.batch * problem.key_heads * most_spans, [&](int64_t index, int seat) {
    const int64_t key_head = index / most_spans;
    const int64_t batch = key_head / problem.key_heads;
    if (const int64_t span = index % most_spans; span < work.spans(batch)) {
      work.sum_span(batch, key_head % problem.key_heads, span, seat);
    }
  });
  for (int64_t head = 0; head < problem.batch * problem.heads; ++head) {
    work.merge(head / problem.heads, head % problem.heads);
  }
}

}  // namespace ferrule::kernels
