#include "misreadings.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

namespace ferrule::openvino {
namespace {

/// An operator that stays on the host, or only if an attribute is not at its default.
struct Misread {
  std::string_view op;
  std::string_view attribute;
  std::string_view default_text;  ///< A number's default is 0, and a list's is to be missing.
};

constexpr auto kMisread = std::to_array<Misread>({
    {"DFT"},                    // The axis is ignored.
    {"DynamicQuantizeLinear"},  // All zeros get a scale of zero.
    {"GRU", "activations"},     // Both directions get the same.
    {"LSTM", "activations"},
    {"QuantizeLinear", "block_size"},
    {"RNN", "activations"},
    {"Resize", "antialias"},
    {"Resize", "exclude_outside"},
    {"Resize", "keep_aspect_ratio_policy", "stretch"},
    {"RoiAlign"},  // Maxima and thin regions differ.
    {"SpaceToDepth", "mode", "DCR"},
    {"TopK"},  // Equal values come in any order.
});

bool is_at_default(const HostNode& node, const Misread& misread) {
  const ferrule_attribute* given = find_attribute(node, misread.attribute);
  if (given == nullptr) {
    return true;
  }
  switch (given->type) {
    case FERRULE_ATTRIBUTE_INT: return given->ints[0] == 0;
    case FERRULE_ATTRIBUTE_STRING: return given->strings[0] == misread.default_text;
    default: return false;
  }
}

Reason listed_misreading(const HostNode& node) {
  for (const Misread& misread : kMisread) {
    if (misread.op == node.op && misread.attribute.empty()) {
      return "OpenVINO gets some forms of this operator wrong";
    }
    if (misread.op == node.op && !is_at_default(node, misread)) {
      return fmt::format("OpenVINO gets the attribute \"{}\" wrong", misread.attribute);
    }
  }
  return std::nullopt;
}

/// When a pool rounds up, its last window may start in the padding, or count what overhangs it.
bool last_window_may_differ(const HostNode& node) {
  if (integer_attribute(node, "ceil_mode", 0) == 0) {
    return false;
  }
  const auto item = [&](std::string_view name, size_t index, int64_t fallback) {
    const ferrule_attribute* list = find_attribute(node, name);
    return list != nullptr && index < list->count ? list->ints[index] : fallback;
  };
  const size_t rank = find_attribute(node, "kernel_shape")->count;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (item("strides", axis, 1) + item("pads", rank + axis, 0) > item("kernel_shape", axis, 1)) {
      return true;
    }
  }
  return integer_attribute(node, "count_include_pad", 0) != 0;
}

/// Whether a scale or a bias is sure to have the shape of the axes that are normalised.
bool spans_normalized_axes(const HostValue* parameter, const HostValue& x, int64_t axis) {
  const auto fills = [](int64_t size, int64_t whole) {
    return size > 1 || (size == 1 && whole == 1);
  };
  const int64_t first = axis < 0 ? axis + x.rank : axis;
  return parameter == nullptr || std::equal(parameter->shape, parameter->shape + parameter->rank,
                                            x.shape + first, x.shape + x.rank, fills);
}

bool splits_evenly(const HostNode& node, const HostValue& x) {
  const int64_t axis = integer_attribute(node, "axis", 0);
  const int64_t size = x.shape[axis < 0 ? axis + x.rank : axis];
  return size >= 0 && size % static_cast<int64_t>(node.output_count) == 0;
}

}  // namespace

Reason misreading(const ferrule_graph& graph, const HostNode& node) {
  const std::string_view op = node.op;
  const auto input = [&](size_t position) { return input_of(graph, node, position); };
  const auto result = [&]() -> const HostValue& { return *graph.values[node.outputs[0]]; };
  if (op.starts_with("Random") || op == "Multinomial" || op == "Dropout") {
    return "OpenVINO would draw other random numbers than the seed gives on the host";
  }
  if (op == "MaxPool" && node.output_count > 1 && node.outputs[1] != FERRULE_NO_VALUE) {
    return "OpenVINO gets the indices of a MaxPool wrong";
  }
  if (last_window_may_differ(node)) {
    return "OpenVINO treats this pool's last window otherwise";
  }
  if (op == "LRN" && integer_attribute(node, "size", 1) % 2 == 0) {
    return "OpenVINO centres a window of even size otherwise";
  }
  if (constexpr size_t kPeepholes = 7; op == "LSTM" && input(kPeepholes) != nullptr) {
    return "OpenVINO ignores peepholes";
  }
  if (op == "LayerNormalization" || op == "RMSNormalization") {
    const int64_t axis = integer_attribute(node, "axis", -1);
    if (!spans_normalized_axes(input(1), *input(0), axis) ||
        !spans_normalized_axes(input(2), *input(0), axis)) {
      return "OpenVINO gets a scale or a bias wrong that may have to be broadcast";
    }
  }
  if (op == "QuantizeLinear" && element_of(result()).bitwidth() > 8) {
    return "OpenVINO misrounds to 16 bits";
  }
  if ((op == "QuantizeLinear" || op == "DequantizeLinear") && shape_of(*input(1)).is_dynamic()) {
    return "OpenVINO needs the shape of the scale when it compiles";
  }
  if (op == "Resize" && result().rank > 4 &&
      (result().shape[1] < 0 || result().shape[1] != input(0)->shape[1])) {
    return "OpenVINO cannot resize the channels of a volume";
  }
  if (op == "Split" && input(1) == nullptr && !splits_evenly(node, *input(0))) {
    return "OpenVINO cannot split into parts that may be unequal";
  }
  return listed_misreading(node);
}

}  // namespace ferrule::openvino
