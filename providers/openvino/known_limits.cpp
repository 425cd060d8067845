#include "known_limits.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "input_ranges.h"
#include "misreadings.h"

namespace ferrule::openvino {
namespace {

/// The operators that are exact when their first input holds integers. Others overflow at 32 bits,
/// saturate where they should wrap, or pass through float32.
constexpr auto kExactOnIntegers = std::to_array<std::string_view>({
    "BitwiseAnd",
    "BitwiseNot",
    "BitwiseOr",
    "BitwiseXor",
    "Cast",
    "Concat",
    "ConstantOfShape",
    "DepthToSpace",
    "DequantizeLinear",
    "Equal",
    "Expand",
    "Flatten",
    "Gather",
    "GatherElements",
    "GatherND",
    "Greater",
    "GreaterOrEqual",
    "Less",
    "LessOrEqual",
    "Max",
    "Min",
    "OneHot",
    "Range",
    "Reshape",
    "Slice",
    "SpaceToDepth",
    "Split",
    "Squeeze",
    "Tile",
    "Transpose",
    "Trilu",
    "Unsqueeze",
});

Reason value_limit(const HostValue& value) {
  const ov::element::Type element = element_of(value);
  if (value.element_type == FERRULE_FLOAT64) {
    return "OpenVINO would compute float64 in float32";
  }
  if (value.element_type == FERRULE_UINT32 || value.element_type == FERRULE_UINT64) {
    return "OpenVINO would narrow unsigned integers to int32";
  }
  if (element.is_dynamic()) {
    return "the OpenVINO provider does not take this element type";
  }
  if (element.bitwidth() < 8 && value.data == nullptr) {
    return "the OpenVINO provider takes 4-bit integers only as weights";
  }
  if (value.rank < 0) {
    return "OpenVINO needs the rank of every tensor when it compiles";
  }
  return std::nullopt;
}

Reason type_limit(const ferrule_graph& graph, const HostNode& node) {
  for (const std::span<const size_t> values : {inputs_of(node), outputs_of(node)}) {
    for (const size_t index : values) {
      if (Reason reason =
              index == FERRULE_NO_VALUE ? Reason() : value_limit(*graph.values[index])) {
        return reason;
      }
    }
  }
  return std::nullopt;
}

bool holds_wide_integers(const HostValue& value) {
  return value.element_type == FERRULE_INT64 && value.data != nullptr &&
         first_outside(std::span(static_cast<const int64_t*>(value.data), value.bytes / 8),
                       kInt32Range);
}

Reason integer_limit(const ferrule_graph& graph, const HostNode& node) {
  const std::string_view op = node.op;
  bool is_wide = false;
  for (size_t position = 0; position < node.input_count; ++position) {
    const size_t input = node.inputs[position];
    is_wide = is_wide || (input != FERRULE_NO_VALUE && !may_saturate(node, position) &&
                          holds_wide_integers(*graph.values[input]));
  }
  if (const ferrule_attribute* fill = find_attribute(node, "value"); op == "ConstantOfShape") {
    is_wide = is_wide || (fill != nullptr && holds_wide_integers(*fill->tensor));
  }
  if (is_wide) {
    return "OpenVINO would narrow a constant to 32 bits";
  }
  const HostValue* operand = input_of(graph, node, 0);
  const ov::element::Type first = operand != nullptr ? element_of(*operand) : ov::element::f32;
  if (first.is_integral_number() && std::ranges::count(kExactOnIntegers, op) == 0) {
    return "OpenVINO's integer arithmetic is not exact";
  }
  if (op == "Cast" && first.is_real() && integer_attribute(node, "to", 0) == FERRULE_INT64) {
    return "OpenVINO would narrow the result to 32 bits";
  }
  return std::nullopt;
}

Reason emptiness_limit(const ferrule_graph& graph, const HostNode& node) {
  return meets_empty_tensor(graph, node) ? Reason(kMishandlesEmpty) : std::nullopt;
}

}  // namespace

bool meets_empty_tensor(const ferrule_graph& graph, const HostNode& node) {
  const auto is_empty = [&](size_t index) {
    if (index == FERRULE_NO_VALUE) {
      return false;
    }
    const HostValue& value = *graph.values[index];
    return std::count(value.shape, value.shape + std::max<int64_t>(value.rank, 0), 0) > 0;
  };
  // Concat takes the empty cache of a first step. Three others take lists that may be empty.
  const std::string_view op = node.op;
  size_t operands = op == "Concat" ? 0 : node.input_count;
  if (op == "Resize" || op == "Reshape" || op == "Expand") {
    operands = 1;
  }
  return std::ranges::any_of(inputs_of(node).first(operands), is_empty) ||
         std::ranges::any_of(outputs_of(node), is_empty);
}

Reason known_limit(const ferrule_graph& graph, const HostNode& node) {
  if (std::string_view(node.op).find('.') != std::string_view::npos) {
    return kLacksOperator;  // Of another domain.
  }
  for (const auto limit : {type_limit, integer_limit, misreading, emptiness_limit}) {
    if (Reason reason = limit(graph, node)) {
      return reason;
    }
  }
  return std::nullopt;
}

}  // namespace ferrule::openvino
