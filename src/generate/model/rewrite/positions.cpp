#include "generate/model/rewrite/positions.h"

#include <numeric>
#include <optional>
#include <utility>
#include <vector>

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

/// Where a value is the rows of a constant matrix at the tokens' positions, that matrix.
Value* table_read_at_positions(const Value* value, std::span<const ProbeCase> trials) {
  const Node* slice = made_by(value, "Slice");
  const Node* reader = slice != nullptr ? slice : made_by(value, "Gather");
  if (reader == nullptr || !reader->input(0)->constant || reader->input(0)->constant.rank() != 2) {
    return nullptr;
  }
  for (const ProbeCase& trial : trials) {
    Shape wanted(slice != nullptr ? 1 : trial.width);  // A slice's start, or a gather's indices.
    std::iota(wanted.begin(), wanted.end(), trial.past);
    const Tensor& given = trial.probe.data(reader->input(1));
    if (!given || given.integers() != wanted ||
        trial.probe.shape(value) != Shape{trial.width, reader->input(0)->constant.shape()[1]}) {
      return nullptr;
    }
  }
  return reader->input(0);
}

}  // namespace

void replace_positions(Graph& graph, Builder& builder, size_t count, Value* positions,
                       std::span<const ProbeCase> trials) {
  // The trials know only the old values, so nothing is replaced until all have been looked at.
  std::vector<std::pair<Value*, Value*>> replacements;
  for (size_t id = 0; id < count; ++id) {
    Value* value = graph.value(id);
    if (!value->is_used()) {
      continue;
    }
    if (const std::optional<int64_t> offset = offset_from_positions(value, trials)) {
      Value* shifted = builder.add("Add", {positions, builder.integer(*offset)});
      replacements.emplace_back(value, builder.cast(shifted, value->type.element));
    } else if (Value* table = table_read_at_positions(value, trials)) {
      replacements.emplace_back(value, builder.add("Gather", {table, positions}));
    }
  }
  for (const auto& [old_value, new_value] : replacements) {
    graph.replace(old_value, new_value);
  }
}

}  // namespace ferrule
