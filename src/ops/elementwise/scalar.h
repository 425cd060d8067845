#pragma once

// Arithmetic on single elements, defined for every operand.

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "graph/element_type.h"

namespace ferrule {

/// The numbers of 32 and 64 bits.
inline constexpr ElementSet kWideNumbers =
    kFloats | kIndices | ElementSet{ElementType::kUint32, ElementType::kUint64};

/// `value` in a type whose sums and products wrap rather than overflow: unsigned, and too wide to
/// be promoted to int. A float stays as it is.
template <typename T>
constexpr auto wrapping(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return value;
  } else {
    return static_cast<std::make_unsigned_t<decltype(+value)>>(value);
  }
}

template <typename T>
constexpr bool is_negative(T value) {
  if constexpr (std::is_signed_v<T>) {
    return value < 0;
  } else {
    return false;
  }
}

template <typename T>
constexpr bool is_nan(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::isnan(value);
  } else {
    return false;
  }
}

template <typename T>
constexpr T negated(T value) {
  return static_cast<T>(-wrapping(value));
}

template <typename T>
constexpr T absolute(T value) {
  if constexpr (std::is_floating_point_v<T>) {
    return std::abs(value);
  } else {
    return is_negative(value) ? negated(value) : value;
  }
}

/// The smaller or the larger of two, or NaN if either is.
template <typename T>
constexpr T minimum(T a, T b) {
  const T smaller = b < a ? b : a;
  return is_nan(b) ? b : smaller;
}
template <typename T>
constexpr T maximum(T a, T b) {
  const T larger = b > a ? b : a;
  return is_nan(b) ? b : larger;
}

/// `value` within the bounds, or `high` if they cross. NaN stays NaN.
template <typename T>
constexpr T clipped(T value, T low, T high) {
  const T raised = value < low ? low : value;
  return raised > high ? high : raised;
}

/// The ends of a type's range, which for floats are the infinities.
template <typename T>
inline constexpr T kHighest = std::is_floating_point_v<T> ? std::numeric_limits<T>::infinity()
                                                          : std::numeric_limits<T>::max();
template <typename T>
inline constexpr T kLowest = std::is_floating_point_v<T> ? negated(kHighest<T>)
                                                         : std::numeric_limits<T>::lowest();

/// `static_cast`, except that a float that does not fit an integer type becomes the nearest end of
/// its range, and NaN becomes zero.
template <typename To, typename From>
constexpr To converted(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    constexpr uint64_t kTopBit = uint64_t{1} << (std::numeric_limits<To>::digits - 1);
    constexpr From kPastEnd = static_cast<From>(kTopBit) * 2;
    const From raised = value < static_cast<From>(kLowest<To>) ? kLowest<To> : value;
    const auto truncated = static_cast<To>(raised < kPastEnd ? raised : 0);
    return value >= kPastEnd ? kHighest<To> : truncated;
  } else {
    return static_cast<To>(value);
  }
}

/// Rounds to the nearest whole number, and ties to even. Unlike std::nearbyint it vectorises on
/// every instruction set: the sum has no bits left for a fraction.
template <typename T>
T rounded(T value) {
  constexpr T kWhole = 1 / std::numeric_limits<T>::epsilon();
  const T magnitude = std::abs(value);
  return std::copysign(magnitude < kWhole ? (magnitude + kWhole) - kWhole : magnitude, value);
}

}  // namespace ferrule
