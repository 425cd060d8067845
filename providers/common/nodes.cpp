#include "common/nodes.h"

namespace ferrule {

const HostValue* input_of(const ferrule_graph& graph, const HostNode& node, size_t position) {
  const bool is_given = position < node.input_count && node.inputs[position] != FERRULE_NO_VALUE;
  return is_given ? graph.values[node.inputs[position]] : nullptr;
}

const ferrule_attribute* find_attribute(const HostNode& node, std::string_view name) {
  for (const ferrule_attribute* attribute : std::span(node.attributes, node.attribute_count)) {
    if (attribute->name == name) {
      return attribute;
    }
  }
  return nullptr;
}

int64_t integer_attribute(const HostNode& node, std::string_view name, int64_t fallback) {
  const ferrule_attribute* attribute = find_attribute(node, name);
  return attribute != nullptr ? attribute->ints[0] : fallback;
}

}  // namespace ferrule
