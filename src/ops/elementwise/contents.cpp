#include "ops/elementwise/contents.h"

#include <algorithm>
#include <array>
#include <utility>

namespace ferrule::contents {
namespace {

/// Whether an element of the type is sure to hold the value. A size may need all of an int64.
bool fits(const Dim& value, ElementType element) {
  if (!value.is_known()) {
    // With a huge constant or coefficient, the kernel's sum could wrap where the algebra does not.
    constexpr int64_t kHeadroom = int64_t{1} << 31;
    return element == ElementType::kInt64 && floor_div(value * kHeadroom, kHeadroom) == value;
  }
  const int64_t number = value.value();
  switch (element) {
    case ElementType::kBool: return number == 0 || number == 1;
    case ElementType::kInt8: return std::in_range<int8_t>(number);
    case ElementType::kInt16: return std::in_range<int16_t>(number);
    case ElementType::kInt32: return std::in_range<int32_t>(number);
    default: return element == ElementType::kInt64;
  }
}

bool all_known(Operands values) {
  return std::ranges::all_of(values, &Dim::is_known);
}

/// Where the element at `index` of `shape` comes from in an operand that is broadcast to it.
int64_t broadcast_index(int64_t index, const Shape& shape, const Shape& operand) {
  const Shape strides = broadcast_strides(operand, shape.size());
  int64_t offset = 0;
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) {
    offset += index % shape[axis] * strides[axis];
  }
  return offset;
}

std::optional<Dim> opposite(const std::optional<Dim>& truth) {
  return truth ? std::optional(1 - *truth) : std::nullopt;
}

std::optional<Dim> is_less(const Dim& a, const Dim& b) {
  if (a.is_known() && b.is_known()) {
    return a.value() < b.value() ? 1 : 0;
  }
  if (min(a, b) == b) {
    return 0;
  }
  const Dim gap = b - a - 1;
  return gap.is_non_negative() && a + gap + 1 == b ? std::optional<Dim>(1) : std::nullopt;
}

std::optional<Dim> is_equal(const Dim& a, const Dim& b) {
  if (a == b) {
    return 1;
  }
  return is_less(a, b) == 1 || is_less(b, a) == 1 ? std::optional<Dim>(0) : std::nullopt;
}

/// A symbol may turn out to be zero, but then there is no result to be wrong about.
bool is_positive_divisor(const Dim& divisor) {
  return divisor.is_non_negative() && divisor != 0;
}

}  // namespace

void follow(InferContext& node, Rule rule) {
  constexpr size_t kMostOperands = 3;
  const size_t count = std::min(node.input_count(), kMostOperands);
  std::array<Dims, kMostOperands> values;
  std::array<Shape, kMostOperands> shapes;
  for (size_t input = 0; input < count && node.has_input(input); ++input) {
    std::optional<Dims> integers = node.fact(input).integers();
    std::optional<Shape> shape = integers ? to_shape(node.shape(input)) : std::nullopt;
    if (!integers || !shape) {
      return;
    }
    values[input] = std::move(*integers);
    shapes[input] = std::move(*shape);
  }
  const std::optional<Dims>& dims = node.output(0).shape;
  const std::optional<Shape> shape = dims ? to_shape(*dims) : std::nullopt;
  if (!shape || element_count(*shape) > static_cast<int64_t>(Fact::kMostContents)) {
    return;
  }
  Dims results(element_count(*shape));
  for (size_t index = 0; index < results.size(); ++index) {
    std::array<Dim, kMostOperands> operands;
    for (size_t input = 0; input < count && node.has_input(input); ++input) {
      operands[input] = values[input][broadcast_index(index, *shape, shapes[input])];
    }
    std::optional<Dim> result = rule(operands);
    // What overflows or is too complicated becomes a fresh symbol, so it never comes out twice.
    if (!result || (!result->is_known() && result != rule(operands))) {
      return;
    }
    results[index] = std::move(*result);
  }
  set_if_exact(node, std::move(results));
}

void set_if_exact(InferContext& node, Dims values) {
  const ElementType element = node.output(0).element;
  if ((kSignedIntegers | kBools).has(element) &&
      std::ranges::all_of(values, [&](const Dim& value) { return fits(value, element); })) {
    node.set_contents(0, std::move(values));
  }
}

std::optional<Dim> same(Operands x) {
  return x[0];
}

std::optional<Dim> negate(Operands x) {
  return 0 - x[0];
}

std::optional<Dim> absolute(Operands x) {
  if (x[0].is_non_negative()) {
    return x[0];
  }
  const Dim negated = 0 - x[0];
  return x[0].is_known() || negated.is_non_negative() ? negated : max(x[0], negated);
}

std::optional<Dim> add(Operands x) {
  return x[0] + x[1];
}

std::optional<Dim> subtract(Operands x) {
  return x[0] - x[1];
}

std::optional<Dim> multiply(Operands x) {
  return x[0] * x[1];
}

std::optional<Dim> divide(Operands x) {
  if (all_known(x) && x[1] != 0) {
    return x[1] == -1 ? 0 - x[0] : x[0].value() / x[1].value();
  }
  if (x[0].is_non_negative() && is_positive_divisor(x[1])) {
    return floor_div(x[0], x[1]);
  }
  return x[1] == 1 ? std::optional(x[0]) : std::nullopt;
}

std::optional<Dim> floored_remainder(Operands x) {
  if (!is_positive_divisor(x[1])) {
    return std::nullopt;
  }
  return x[0] - floor_div(x[0], x[1]) * x[1];
}

std::optional<Dim> truncated_remainder(Operands x) {
  const std::optional<Dim> quotient = divide(x);
  return quotient ? std::optional(x[0] - *quotient * x[1]) : std::nullopt;
}

std::optional<Dim> minimum(Operands x) {
  return min(x[0], x[1]);
}

std::optional<Dim> maximum(Operands x) {
  return max(x[0], x[1]);
}

std::optional<Dim> equal(Operands x) {
  return is_equal(x[0], x[1]);
}

std::optional<Dim> less(Operands x) {
  return is_less(x[0], x[1]);
}

std::optional<Dim> less_or_equal(Operands x) {
  return opposite(is_less(x[1], x[0]));
}

std::optional<Dim> greater(Operands x) {
  return is_less(x[1], x[0]);
}

std::optional<Dim> greater_or_equal(Operands x) {
  return opposite(is_less(x[0], x[1]));
}

std::optional<Dim> is_zero(Operands x) {
  return is_equal(x[0], 0);
}

std::optional<Dim> is_not_zero(Operands x) {
  return opposite(is_zero(x));
}

std::optional<Dim> differ(Operands x) {
  return opposite(equal(x));
}

std::optional<Dim> select(Operands x) {
  if (x[0].is_known()) {
    return x[0] != 0 ? x[1] : x[2];
  }
  return std::nullopt;
}

}  // namespace ferrule::contents
