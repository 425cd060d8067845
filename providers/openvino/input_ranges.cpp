#include "input_ranges.h"

#include <map>
#include <string_view>

#include "common/failure.h"

namespace ferrule::openvino {

bool may_saturate(const HostNode& node, size_t position) {
  return std::string_view(node.op) == "Slice" && (position == 1 || position == 2);
}

std::vector<InputRange> InputRange::all_of(const ferrule_graph& graph) {
  std::map<size_t, size_t> positions;
  for (size_t position = 0; position < graph.input_count; ++position) {
    positions.emplace(graph.inputs[position], position);
  }
  std::vector<InputRange> ranges;
  for (const HostNode* node : std::span(graph.nodes, graph.node_count)) {
    const std::string_view op = node->op;
    for (size_t operand = 0; operand < node->input_count; ++operand) {
      const auto input = positions.find(node->inputs[operand]);
      if (input == positions.end() || may_saturate(*node, operand)) {
        continue;
      }
      InputRange range;
      range.value_ = input->first;
      range.position_ = input->second;
      range.reader_ = node->label;
      range.is_int64_ = graph.values[input->first]->element_type == FERRULE_INT64;
      if (operand == 1 && (op == "Gather" || op == "GatherElements")) {
        range.gathered_ = node->inputs[0];
        range.axis_ = integer_attribute(*node, "axis", 0);
      }
      if (range.is_int64_ || range.gathered_) {
        ranges.push_back(std::move(range));
      }
    }
  }
  return ranges;
}

InputRange InputRange::bound_to(std::span<const HostValue* const> values) const {
  InputRange bound = *this;
  bound.bytes_ = values[value_]->bytes;
  if (gathered_) {
    const HostValue& data = *values[*gathered_];
    const int64_t size = data.shape[axis_ < 0 ? axis_ + data.rank : axis_];
    bound.range_ = {-size, size - 1};
  }
  return bound;
}

void InputRange::check(const ferrule_launch& launch) const {
  if (bytes_ == 0) {
    return;
  }
  const ferrule_place place = launch.inputs[position_];
  const void* data = static_cast<const char*>(place.buffer) + place.offset;
  const std::optional<int64_t> outside =
      is_int64_ ? first_outside(std::span(static_cast<const int64_t*>(data), bytes_ / 8), range_)
                : first_outside(std::span(static_cast<const int32_t*>(data), bytes_ / 4), range_);
  if (outside && gathered_) {
    throw Failure(FERRULE_INVALID_ARGUMENT, "{}: index {} is out of range for a size of {}",
                  reader_, *outside, range_.highest + 1);
  }
  if (outside) {
    throw Failure(FERRULE_INVALID_ARGUMENT,
                  "{} reads the integer {}, which OpenVINO would narrow to 32 bits. Keep the node "
                  "off it with block_nodes",
                  reader_, *outside);
  }
}

}  // namespace ferrule::openvino
