#include "optimize/match.h"

#include <algorithm>
#include <cmath>

namespace ferrule {

const Node* made_by(const Value* value, std::string_view op) {
  const Node* producer = value != nullptr ? value->producer() : nullptr;
  return producer != nullptr && producer->op == op && producer->output(0) == value ? producer
                                                                                   : nullptr;
}

const Node* made_only_for_reader_by(const Value* value, std::string_view op) {
  return value != nullptr && value->sole_reader() != nullptr ? made_by(value, op) : nullptr;
}

std::optional<size_t> rank_of(const Value* value) {
  if (value == nullptr || !value->type.shape) {
    return std::nullopt;
  }
  return value->type.shape->size();
}

std::optional<float> scalar_beside(const Value* constant, const Value* partner) {
  if (constant == nullptr || constant->constant.element() != ElementType::kFloat32 ||
      constant->constant.size() != 1 || constant->constant.rank() > rank_of(partner).value_or(0)) {
    return std::nullopt;
  }
  return *constant->constant.data<float>();
}

bool is_close(double actual, double expected) {
  return std::abs(actual - expected) <= 1e-6 * std::abs(expected);
}

std::optional<WithScalar> split_scalar(const Node* node) {
  for (size_t side = 0; node != nullptr && side < 2; ++side) {
    if (const std::optional<float> scalar =
            scalar_beside(node->input(1 - side), node->input(side))) {
      return WithScalar{node->input(side), *scalar};
    }
  }
  return std::nullopt;
}

WithScalar without_scaling(Value* value) {
  WithScalar result{value, 1};
  constexpr int kMostSteps = 4;
  for (int count = 0; count < kMostSteps; ++count) {
    std::optional<WithScalar> step = split_scalar(made_only_for_reader_by(result.value, "Mul"));
    if (const Node* division = made_only_for_reader_by(result.value, "Div")) {
      if (const std::optional<float> divisor =
              scalar_beside(division->input(1), division->input(0))) {
        step = {division->input(0), 1 / *divisor};
      }
    }
    if (!step || !std::isnormal(step->scalar * result.scalar)) {
      break;
    }
    result = {step->value, step->scalar * result.scalar};
  }
  return result;
}

std::optional<Shape> permutation_of(const Node* transpose) {
  // The output has a rank only if the shape rule has accepted the attribute.
  const std::optional<size_t> rank = transpose ? rank_of(transpose->output(0)) : std::nullopt;
  if (!rank) {
    return std::nullopt;
  }
  Shape permutation;
  const std::span<const int64_t> given = transpose->attributes.integers("perm");
  for (size_t axis = 0; axis < *rank; ++axis) {
    permutation.push_back(given.empty() ? *rank - 1 - axis : resolve_axis(given[axis], *rank));
  }
  return permutation;
}

bool varies_only_by_channel(const Tensor& data, const Dims& shape) {
  if (data.element() != ElementType::kFloat32 || data.rank() > shape.size()) {
    return false;
  }
  const size_t padding = shape.size() - data.rank();
  for (size_t axis = 0; axis < data.rank(); ++axis) {
    if (data.shape()[axis] != 1 && (axis + padding != 1 || shape[1] != data.shape()[axis])) {
      return false;
    }
  }
  return std::ranges::all_of(data.elements<float>(), [](float x) { return std::isfinite(x); });
}

}  // namespace ferrule
