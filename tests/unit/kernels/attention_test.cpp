#include "kernels/attention.h"

#include <algorithm>
#include <cmath>

#include "harness.h"

namespace ferrule::kernels {
namespace {

void plain_row(const Attention& problem, int64_t batch, int64_t head, int64_t query,
               double* output) {
  const int64_t key_head = head * problem.key_heads / problem.heads;
  std::vector<double> weights;
  double max = -INFINITY;
  const int64_t length = problem.key_lengths != nullptr
                             ? std::clamp<int64_t>(problem.key_lengths[batch], 0, problem.keys)
                             : problem.keys;
  const int64_t own = query + problem.causal_offset + (problem.offset_from_length ? length : 0);
  const int64_t first =
      problem.causal && problem.window > 0 ? std::max<int64_t>(own - problem.window + 1, 0) : 0;
  for (int64_t key = first; key < length && (!problem.causal || key <= own); ++key) {
    double score = 0;
    for (int64_t i = 0; i < problem.head_size; ++i) {
      score += static_cast<double>(problem.query.row(batch, head, query)[i]) *
               problem.key.row(batch, key_head, key)[i];
    }
    score *= problem.scale;
    if (problem.softcap > 0) {
      score = problem.softcap * std::tanh(score / problem.softcap);
    }
    const bool has_mask = problem.mask.data != nullptr;
    weights.push_back(score + (has_mask ? problem.mask.row(batch, head, query)[key] : 0));
    max = std::max(max, weights.back());
  }
  std::fill_n(output, problem.value_size, 0);
  if (max == -INFINITY && problem.zero_masked_rows) {
    return;
  }
  double sum = 0;
  for (double& weight : weights) {
    weight = std::exp(weight - max);
    sum += weight;
  }
  for (size_t key = 0; key < weights.size(); ++key) {
    for (int64_t i = 0; i < problem.value_size; ++i) {
      output[i] += weights[key] / sum * problem.value.row(batch, key_head, first + key)[i];
    }
  }
}

/// Dense [batch, heads, rows, columns] or [batch, rows, heads, columns].
template <typename T>
HeadsView<T> random_layout(Dice& dice, T* data, int64_t heads, int64_t rows, int64_t columns) {
  return dice.one_in(2) ? HeadsView<T>{data, heads * rows * columns, rows * columns, columns}
                        : HeadsView<T>{data, heads * rows * columns, columns, heads * columns};
}

/// Rows of small values, of which a start, an end or all is masked out. An end gets `penalty`.
std::vector<float> random_mask(Dice& dice, int64_t rows, int64_t keys, float penalty) {
  std::vector<float> mask = dice.floats(rows * keys);
  for (int64_t row = 0; row < rows; ++row) {
    const auto first = mask.begin() + row * keys;
    const auto middle = first + (dice.one_in(4) ? keys : dice.between(0, keys));
    if (dice.one_in(2)) {
      std::fill(first, middle, dice.one_in(2) ? -INFINITY : -3.4e38F);
    } else if (middle != first) {
      std::fill(middle, first + keys, penalty);
    }
  }
  return mask;
}

TEST(Attention, MatchesTheDefinitionOnRandomShapesLayoutsAndMasks) {
  Dice dice(16);
  for (int trial = 0; trial < 160; ++trial) {
    SCOPED_TRACE(trial);
    Attention problem{.batch = dice.size(1, 3),
                      .key_heads = dice.between(1, 2),
                      .queries = trial % 3 == 1 ? 1 : (trial % 81 == 0 ? 400 : dice.size(20, 90)),
                      .keys = dice.size(40, 700),
                      .head_size = dice.size(20, 70),
                      .value_size = dice.size(20, 70),
                      .scale = 0.7F,
                      .softcap = dice.one_in(4) ? 1.5F : 0,
                      .causal = dice.one_in(2),
                      .offset_from_length = dice.one_in(2),
                      .window = dice.one_in(2) ? dice.size(30, 300) : 0,
                      .zero_masked_rows = dice.one_in(2)};
    problem.heads = problem.key_heads * dice.between(1, 3);
    problem.causal_offset =
        problem.offset_from_length ? -problem.queries : dice.between(-3, problem.keys);
    const int64_t query_rows = problem.batch * problem.heads * problem.queries;
    const int64_t key_rows = problem.batch * problem.key_heads * problem.keys;
    const Fenced query(dice.floats(query_rows * problem.head_size));
    const Fenced key(dice.floats(key_rows * problem.head_size));
    const Fenced value(dice.floats(key_rows * problem.value_size));
    problem.query = random_layout<const float>(dice, query.data(), problem.heads, problem.queries,
                                               problem.head_size);
    problem.key = random_layout<const float>(dice, key.data(), problem.key_heads, problem.keys,
                                             problem.head_size);
    problem.value = random_layout<const float>(dice, value.data(), problem.key_heads, problem.keys,
                                               problem.value_size);
    const bool is_padding_mask = dice.one_in(2);
    // A window may see only the masked end, and beside -10000 float32 keeps three digits of a
    // score.
    const float penalty = problem.causal && problem.window > 0 ? -INFINITY : -10000.0F;
    const Fenced mask(
        random_mask(dice, is_padding_mask ? problem.batch : query_rows, problem.keys, penalty));
    if (!dice.one_in(3)) {
      problem.mask = is_padding_mask ? HeadsView<const float>{mask.data(), problem.keys}
                                     : random_layout<const float>(dice, mask.data(), problem.heads,
                                                                  problem.queries, problem.keys);
    }
    std::vector<int64_t> lengths(problem.batch);
    for (int64_t& length : lengths) {
      length = dice.between(-1, problem.keys + 1);
    }
    problem.key_lengths = dice.one_in(3) ? lengths.data() : nullptr;

    std::vector<double> expected(query_rows * problem.value_size);
    const auto layout =
        random_layout(dice, expected.data(), problem.heads, problem.queries, problem.value_size);
    for (int64_t row = 0; row < query_rows; ++row) {
      const int64_t batch = row / problem.queries / problem.heads;
      const int64_t head = row / problem.queries % problem.heads;
      plain_row(problem, batch, head, row % problem.queries,
                layout.row(batch, head, row % problem.queries));
    }
    expect_everywhere(
        std::vector<float>(expected.size(), NAN), expected, 2e-6,
        [&](const Kernels& kernels, Team& team, float* output) {
          problem.output = {output, layout.batch_stride, layout.head_stride, layout.row_stride};
          const size_t bytes = attention_scratch_bytes(kernels, problem, team.size());
          attend(kernels, team, problem, Fenced::for_bytes(bytes).bytes());
        });
  }
}

}  // namespace
}  // namespace ferrule::kernels
