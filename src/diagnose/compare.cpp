#include "diagnose/compare.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "base/format.h"
#include "ops/elementwise/convert.h"

namespace ferrule {
namespace {

constexpr double kInfinite = std::numeric_limits<double>::infinity();
constexpr ElementSet kWholeNumbers = kIntegers | kNarrowIntegers | kBools;

Comparison incomparable(std::string detail) {
  return {false, kInfinite, kInfinite, std::move(detail)};
}

/// A complex tensor as pairs of floats, and any other as it is.
Tensor as_real(const Tensor& tensor) {
  const bool is_single = tensor.element() == ElementType::kComplex64;
  if (!is_single && tensor.element() != ElementType::kComplex128) {
    return tensor;
  }
  Shape shape = tensor.shape();
  shape.push_back(2);
  return Tensor::borrow(is_single ? ElementType::kFloat32 : ElementType::kFloat64, shape,
                        tensor.raw());
}

/// The median of a sample of the magnitudes that are neither zero nor infinite, or else 1.
double typical_magnitude(std::span<const double> values) {
  constexpr size_t kSample = 1021;
  std::vector<double> magnitudes;
  for (size_t index = 0; index < values.size(); index += values.size() / kSample + 1) {
    if (std::isnormal(values[index])) {
      magnitudes.push_back(std::abs(values[index]));
    }
  }
  std::ranges::sort(magnitudes);
  return magnitudes.empty() ? 1 : magnitudes[(magnitudes.size() - 1) / 2];
}

Shape coordinates_of(int64_t index, const Shape& shape) {
  Shape coordinates = dense_strides(shape);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    coordinates[axis] = index / coordinates[axis] % shape[axis];
  }
  return coordinates;
}

Comparison compare_numbers(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  // Whole numbers must be equal, and float64 cannot tell all of them apart.
  const bool is_exact =
      kWholeNumbers.has(actual.element()) && kWholeNumbers.has(expected.element());
  const Tensor whole_actual = is_exact ? convert(actual, ElementType::kInt64) : Tensor();
  const Tensor whole_expected = is_exact ? convert(expected, ElementType::kInt64) : Tensor();
  const Tensor real_actual = convert(actual, ElementType::kFloat64);
  const Tensor real_expected = convert(expected, ElementType::kFloat64);
  const std::span<const double> got = real_actual.elements<double>();
  const std::span<const double> wanted = real_expected.elements<double>();
  const double typical = typical_magnitude(wanted);

  Comparison result;
  int64_t wrong = 0;
  int64_t worst = 0;
  double worst_difference = -1;
  for (int64_t index = 0; index < actual.size(); ++index) {
    const double a = got[index];
    const double e = wanted[index];
    if (is_exact ? whole_actual.raw<int64_t>()[index] == whole_expected.raw<int64_t>()[index]
                 : a == e || (std::isnan(a) && std::isnan(e))) {
      continue;
    }
    const bool is_finite = std::isfinite(a) && std::isfinite(e);
    const double difference = is_finite ? std::abs(a - e) : kInfinite;
    const double relative = is_finite ? difference / (std::abs(e) + typical) : kInfinite;
    result.largest_difference = std::max(result.largest_difference, difference);
    result.relative_error = std::max({result.relative_error, relative, is_exact ? 1.0 : 0.0});
    if (is_exact || !is_finite || difference > tolerance.atol + tolerance.rtol * std::abs(e)) {
      ++wrong;
      worst = difference > worst_difference ? index : worst;
      worst_difference = std::max(worst_difference, difference);
    }
  }
  if (wrong > 0) {
    result.matches = false;
    result.detail =
        text("{} of {} elements differ, most at {}: {:.9g} instead of {:.9g}", wrong, actual.size(),
             coordinates_of(worst, actual.shape()), got[worst], wanted[worst]);
  }
  return result;
}

Comparison compare_tensors(const Tensor& actual, const Tensor& expected, Tolerance tolerance) {
  if (actual.shape() != expected.shape()) {
    return incomparable(text("the shape is {} instead of {}", actual.shape(), expected.shape()));
  }
  if (identical(actual, expected)) {
    return {};
  }
  const Tensor a = as_real(actual);
  const Tensor e = as_real(expected);
  if (kConvertible.has(a.element()) && kConvertible.has(e.element()) && a.rank() == e.rank()) {
    return compare_numbers(a, e, tolerance);
  }
  return incomparable(
      actual.element() == expected.element()
          ? "the strings differ"
          : text("it holds {} instead of {}", actual.element(), expected.element()));
}

}  // namespace

double Tolerance::rounding() const {
  constexpr double kCoarsest = 0.01;  // A little above the step of bfloat16.
  return std::min(std::max(rtol, atol), kCoarsest);
}

void Comparison::merge(const Comparison& other, const std::string& place) {
  if (matches && !other.matches) {
    detail = text("{}: {}", place, other.detail);
  }
  matches &= other.matches;
  largest_difference = std::max(largest_difference, other.largest_difference);
  relative_error = std::max(relative_error, other.relative_error);
}

Comparison compare(const Datum& actual, const Datum& expected, Tolerance tolerance) {
  if (actual.kind() != expected.kind()) {
    return incomparable(text("it is {} instead of {}", actual.kind(), expected.kind()));
  }
  if (actual.kind() == Kind::kTensor) {
    return compare_tensors(actual.tensor(), expected.tensor(), tolerance);
  }
  const size_t count = actual.items().size();
  if (count != expected.items().size()) {
    return incomparable(text("it has {} items instead of {}", count, expected.items().size()));
  }
  Comparison result;
  for (size_t index = 0; index < count; ++index) {
    result.merge(compare(actual.items()[index], expected.items()[index], tolerance),
                 text("item {}", index));
  }
  return result;
}

}  // namespace ferrule
