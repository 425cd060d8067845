#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

namespace ferrule {

/// The indices from `begin` up to but not including `end`.
struct IndexRange {
  int64_t begin;
  int64_t end;

  int64_t size() const { return end - begin; }
};

/// The sum, or nothing if it overflows.
constexpr std::optional<int64_t> checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  return __builtin_add_overflow(a, b, &sum) ? std::nullopt : std::optional(sum);
}

/// The product, or nothing if it overflows.
constexpr std::optional<int64_t> checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? std::nullopt : std::optional(product);
}

/// Division that rounds towards minus infinity. The divisor is positive.
constexpr int64_t floor_div(int64_t dividend, int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

/// Division that rounds towards plus infinity. The divisor is positive.
constexpr int64_t ceil_div(int64_t dividend, int64_t divisor) {
  return dividend / divisor + (dividend % divisor > 0 ? 1 : 0);
}

constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace ferrule
