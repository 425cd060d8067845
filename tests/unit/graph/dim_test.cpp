#include "graph/dim.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>

#include "base/error.h"
#include "support/integers.h"

namespace ferrule {
namespace {

TEST(Dim, EqualPolynomialsAreEqualHoweverTheyWereBuilt) {
  const Dim a = Dim::unknown();
  const Dim b = Dim::unknown();
  EXPECT_EQ((a + b) * (a - b), a * a - b * b);
  EXPECT_EQ(a + 3 - a, 3);
  EXPECT_EQ(floor_div(a * b * 384, b * 12), a * 32);
  EXPECT_EQ(floor_div(a + 2 - 3, 2) + 1, ceil_div(a, 2));
  EXPECT_EQ(min(a, INT64_MAX), a);
  EXPECT_EQ(max(a + 1, 0), a + 1);
  EXPECT_NE(a, b);
  EXPECT_NE(floor_div(a, 2) * 2, a);
}

TEST(Dim, BroadcastsAbsorbWhatTheyAlreadyHold) {
  const Dims a = {Dim::unknown()};
  const Dims b = {Dim::unknown()};
  EXPECT_EQ(broadcast(broadcast(a, b), a), broadcast(b, a));
  EXPECT_NE(broadcast(a, b), a);
  EXPECT_EQ(broadcast(a, Dims{4, 1}), (Dims{4, a[0]}));
  EXPECT_THROW(broadcast(Dims{2}, Dims{3}), Error);
}

TEST(Dim, OverflowIsUnknownAndNotWrong) {
  EXPECT_FALSE((Dim(INT64_MAX) + 1).is_known());
  EXPECT_FALSE((Dim(INT64_MAX) * 2).is_known());
}

/// An expression, and its values for some values of the symbols.
struct Sample {
  Dim dim;
  std::array<int64_t, 4> values;
};

Sample combine(const Sample& a, const Sample& b, unsigned operation, int64_t divisor) {
  const auto apply = [&](const auto& x, const auto& y) {
    using std::max;
    using std::min;
    const std::array results = {x + y, x - y, x * y, min(x, y), max(x, y), floor_div(x, divisor)};
    return results[operation % results.size()];
  };
  Sample result{apply(a.dim, b.dim)};
  std::ranges::transform(a.values, b.values, result.values.begin(), apply);
  return result;
}

TEST(Dim, WhatItProvesHoldsForConcreteSizes) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 100; ++trial) {
    std::vector<Sample> samples = {{Dim::unknown(), {0, 1, 7, 4}},
                                   {Dim::unknown(), {3, 0, 2, 9}},
                                   {-1, {-1, -1, -1, -1}},
                                   {2, {2, 2, 2, 2}}};
    std::map<std::string, std::array<int64_t, 4>> values_by_key;
    for (int step = 0; step < 30; ++step) {
      const Sample next = combine(samples[random() % samples.size()],
                                  samples[random() % samples.size()], random(), 1 + random() % 4);
      const auto [least, most] = std::ranges::minmax(next.values);
      ASSERT_EQ(values_by_key.try_emplace(next.dim.key(), next.values).first->second, next.values);
      ASSERT_TRUE(!next.dim.is_non_negative() || least >= 0) << next.dim.key();
      ASSERT_TRUE(!next.dim.is_known() || (least == most && least == next.dim.value()));
      if (least > -1000 && most < 1000) {
        samples.push_back(next);
      }
    }
  }
}

}  // namespace
}  // namespace ferrule
