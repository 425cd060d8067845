#include "ops/movement/arguments.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"

namespace ferrule {

std::optional<Dims> integers_if_known(const InferContext& node, size_t index) {
  node.require_element(index, kIntegers);
  const Fact& fact = node.fact(index);
  return fact.constant || fact.contents ? std::optional(node.integers(index)) : std::nullopt;
}

Dims sizes_or_symbols(const InferContext& node, size_t index) {
  if (std::optional<Dims> sizes = integers_if_known(node, index)) {
    const auto negative = [](const Dim& size) { return size.is_known() && size.value() < 0; };
    require(std::ranges::none_of(*sizes, negative), "input {} holds a negative size: {}", index,
            *sizes);
    return std::move(*sizes);
  }
  const Dim length = product(node.shape(index));
  return length.is_known() ? unknown_dims(length.value()) : throw NotKnownYet();
}

Shape distinct_axes(std::span<const int64_t> axes, size_t rank) {
  Shape resolved;
  for (const int64_t axis : axes) {
    const auto position = static_cast<int64_t>(resolve_axis(axis, rank));
    require(std::ranges::count(resolved, position) == 0, "axes {} name a dimension twice", axes);
    resolved.push_back(position);
  }
  return resolved;
}

Shape first_axes(size_t count) {
  Shape axes(count);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

std::optional<Shape> shape_of_contents(const InferContext& node, size_t index) {
  const Fact& fact = node.fact(index);
  return fact.type.shape && fact.integers() ? to_shape(*fact.type.shape) : std::nullopt;
}

void fail_index(int64_t index, int64_t length) {
  fail(ErrorCode::kInvalidArgument, "index {} is out of range for an axis of size {}", index,
       length);
}

}  // namespace ferrule
