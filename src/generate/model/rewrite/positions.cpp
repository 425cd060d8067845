#include "generate/model/rewrite/positions.h"

#include <optional>

#include "optimize/match.h"

namespace ferrule {
namespace {

/// Where a value of shape [1 or rows, width] holds the tokens' positions plus a number, that
/// number.
std::optional<int64_t> offset_from_positions(const Value* value,
                                             std::span<const ProbeCase> trials) {
  std::optional<int64_t> offset;
  for (const ProbeCase& trial : trials) {
    const Tensor& data = trial.probe.data(value);
    if (!kIndices.has(data.element()) || data.rank() != 2 || data.shape()[1] != trial.width ||
        (data.shape()[0] != 1 && data.shape()[0] != trial.rows)) {
      return std::nullopt;
    }
    const Shape elements = data.integers();
    offset = offset.value_or(elements[0] - trial.past);
    for (int64_t index = 0; index < data.size(); ++index) {
      if (elements[index] - trial.past - index % trial.width != *offset) {
        return std::nullopt;
      }
    }
  }
  return offset;
}

/// Where a value is a slice of a constant matrix, with the row at each token's position, that matrix.
Value* table_sliced_at_positions(const Value* value, std::span<const ProbeCase> trials) {
  const Node* slice = made_by(value, "Slice");
  if (slice == nullptr || !slice->input(0)->constant || slice->input(0)->constant.rank() != 2) {
    return nullptr;
  }
  for (const ProbeCase& trial : trials) {
    const Tensor& start = trial.probe.data(slice->input(1));
    if (!start || start.integers() != Shape{trial.past} ||
        trial.probe.shape(value) != Shape{trial.width, slice->input(0)->constant.shape()[1]}) {
      return nullptr;
    }
  }
  return slice->input(0);
}

}  // namespace

void replace_positions(Graph& graph, Builder& builder, size_t count, Value* positions,
                       std::span<const ProbeCase> trials) {
  for (size_t id = 0; id < count; ++id) {
    Value* value = graph.value(id);
    if (!value->is_used()) {
      continue;
    }
    if (const std::optional<int64_t> offset = offset_from_positions(value, trials)) {
      Value* shifted = builder.add("Add", {positions, builder.integer(*offset)});
      graph.replace(value, builder.cast(shifted, value->type.element));
    } else if (Value* table = table_sliced_at_positions(value, trials)) {
      graph.replace(value, builder.add("Gather", {table, positions}));
    }
  }
}

}  // namespace ferrule
