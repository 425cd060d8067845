// The steps and their tie-breaks are those of `transformers`, so that the times are too.

#include "generate/speech/token_times.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

namespace ferrule {
namespace {

constexpr int64_t kMedianReach = 3;

/// Gives each position's weights, down the tokens, a mean of 0 and a variance of 1.
void standardize(float* weights, int64_t tokens, int64_t stride, int64_t ticks) {
  std::vector<double> sums(ticks);
  std::vector<double> squares(ticks);
  const auto for_each_weight = [&](const auto& visit) {
    for (int64_t token = 0; token < tokens; ++token) {
      for (int64_t tick = 0; tick < ticks; ++tick) {
        visit(weights[token * stride + tick], tick);
      }
    }
  };
  for_each_weight([&](float weight, int64_t tick) { sums[tick] += weight; });
  for_each_weight([&](float& weight, int64_t tick) {
    weight = static_cast<float>(weight - sums[tick] / tokens);
    squares[tick] += double{weight} * weight;
  });
  for (double& square : squares) {
    square = square > 0 ? std::sqrt(tokens / square) : 0;
  }
  for_each_weight(
      [&](float& weight, int64_t tick) { weight = static_cast<float>(weight * squares[tick]); });
}

/// Of the neighbours of a position, with the line mirrored at its ends.
float median_around(std::span<const float> line, int64_t middle) {
  const int64_t last = std::ssize(line) - 1;
  if (last < kMedianReach) {
    return line[middle];
  }
  std::array<float, 2 * kMedianReach + 1> near;
  for (int64_t index = 0; index < std::ssize(near); ++index) {
    near[index] = line[last - std::abs(last - std::abs(middle + index - kMedianReach))];
  }
  // Each pass carries the largest that is left to the end, and has no branch to mispredict.
#pragma GCC unroll 4
  for (int64_t end = std::ssize(near) - 1; end >= kMedianReach; --end) {
#pragma GCC unroll 6
    for (int64_t index = 0; index < end; ++index) {
      const float larger = std::max(near[index], near[index + 1]);
      near[index] = std::min(near[index], near[index + 1]);
      near[index + 1] = larger;
    }
  }
  return near[kMedianReach];
}

/// The tick at which the cheapest path through [tokens, ticks] reaches each token.
std::vector<int64_t> warp(std::span<const float> costs, int64_t tokens, int64_t ticks) {
  enum Move : uint8_t { kBoth, kNextToken, kNextTick };
  constexpr float kUnreachable = std::numeric_limits<float>::infinity();
  std::vector<Move> moves(costs.size());
  std::vector<float> totals(ticks, kUnreachable);
  for (int64_t token = 0; token < tokens; ++token) {
    float diagonal = token == 0 ? 0 : kUnreachable;
    float before = kUnreachable;
    for (int64_t tick = 0; tick < ticks; ++tick) {
      const float above = totals[tick];
      const Move move = diagonal < above && diagonal < before ? kBoth
                        : above < diagonal && above < before  ? kNextToken
                                                              : kNextTick;
      moves[token * ticks + tick] = move;
      before = costs[token * ticks + tick] + std::array{diagonal, above, before}[move];
      diagonal = std::exchange(totals[tick], before);
    }
  }
  std::vector<int64_t> times(tokens);
  for (int64_t token = tokens - 1, tick = ticks - 1; token >= 0 && tick >= 0;) {
    times[token] = tick;
    const Move move = moves[token * ticks + tick];
    token -= move != kNextTick ? 1 : 0;
    tick -= move != kNextToken ? 1 : 0;
  }
  return times;
}

}  // namespace

std::vector<int64_t> token_times(const Tensor& attention, int64_t ticks) {
  const int64_t heads = attention.shape()[0];
  const int64_t tokens = attention.shape()[1];
  const int64_t length = attention.shape()[2];
  ticks = std::min(ticks, length);
  std::vector<float> costs(tokens * ticks);
  for (int64_t head = 0; head < heads; ++head) {
    float* weights = attention.data<float>() + head * tokens * length;
    standardize(weights, tokens, length, ticks);
    for (int64_t token = 0; token < tokens; ++token) {
      const std::span<const float> line(weights + token * length, ticks);
      for (int64_t tick = 0; tick < ticks; ++tick) {
        costs[token * ticks + tick] -= median_around(line, tick) / static_cast<float>(heads);
      }
    }
  }
  return warp(costs, tokens, ticks);
}

}  // namespace ferrule
