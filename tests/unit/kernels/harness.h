#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <span>
#include <vector>

#include "base/team.h"
#include "kernels/activation.h"
#include "kernels/kernels.h"
#include "kernels/window.h"

namespace ferrule::kernels {

/// Memory that ends at a page which cannot be touched, so that reading or writing past it crashes.
class Fenced {
 public:
  /// Memory for packed weights or scratch: aligned, and full of NaN.
  static Fenced for_bytes(size_t bytes);

  explicit Fenced(std::span<const float> values);
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;
  ~Fenced();

  float* data() const { return values_.data(); }
  std::byte* bytes() const { return reinterpret_cast<std::byte*>(data()); }
  std::vector<float> values() const { return {values_.begin(), values_.end()}; }

 private:
  std::span<std::byte> mapping_;
  std::span<float> values_;
};

/// Seeded test cases.
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) {}

  /// From `low` to `high`, both included.
  int64_t between(int64_t low, int64_t high);
  bool one_in(int64_t odds) { return between(1, odds) == 1; }
  /// Usually up to `usual`, sometimes up to `most`, and now and then zero.
  int64_t size(int64_t usual, int64_t most);
  /// Evenly spread from `-spread` to `spread`.
  std::vector<float> floats(int64_t count, float spread = 1);
  Activation activation();
  /// A window whose last position may overhang the padded input.
  WindowAxis window(int64_t most_input, int64_t most_kernel);

 private:
  uint64_t state_;
};

/// The activation by its definition, in double precision.
double activated(const Activation& activation, double x);

/// A random epilogue for an output with room between its rows, and what it should make of a result.
class EpilogueCase {
 public:
  EpilogueCase(Dice& dice, int64_t rows, int64_t columns);

  int64_t output_stride() const { return stride_; }
  /// What the output holds beforehand. That is the residual, if there is one.
  const std::vector<float>& before() const { return before_; }
  Epilogue for_output(const float* output) const;
  /// The whole output, given the dense result before the epilogue.
  std::vector<double> expected(const std::vector<double>& result) const;

 private:
  int64_t rows_;
  int64_t columns_;
  int64_t stride_;
  std::vector<float> before_;
  Fenced residual_;
  Fenced bias_;
  bool has_bias_;
  bool has_residual_;
  bool is_in_place_;
  Activation activation_;
};

/// Whether each value is within `tolerance` times max(1, |expected|), and NaN just where expected.
testing::AssertionResult is_close(const std::vector<float>& actual,
                                  const std::vector<double>& expected, double tolerance);

/// The largest team that `expect_everywhere` uses.
inline constexpr int kMostThreads = 5;

/// Calls `kernel` on each instruction set and on teams of several sizes, each time with a fresh
/// output that holds `before`. It must come close to `expected`, and to the same bits on each team.
void expect_everywhere(const std::vector<float>& before, const std::vector<double>& expected,
                       double tolerance,
                       FunctionRef<void(const Kernels&, Team&, float* output)> kernel);

}  // namespace ferrule::kernels
