#include "fault.h"

#include <algorithm>
#include <initializer_list>
#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <span>
#include <utility>

namespace testing_provider {
namespace {

// Field numbers of onnx.proto.
enum { kModelGraph = 7, kGraphNode = 1, kGraphInput = 11 };
enum { kNodeInput = 1, kNodeOutput = 2, kNodeOp = 4 };

std::string message(std::initializer_list<std::pair<uint32_t, std::string>> fields) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (const auto& [tag, content] : fields) {
    writer.add_string(tag, content);
  }
  return bytes;
}

/// The message with another content in one field: the one at `index` among those that have `tag`.
template <typename Edit>
std::string edited(const std::string& bytes, uint32_t tag, size_t index, Edit edit) {
  protozero::pbf_reader reader(bytes);
  const char* begin = nullptr;
  for (size_t seen = 0; seen <= index; reader.skip()) {
    begin = reader.data().data();
    if (!reader.next()) {
      throw std::logic_error("the ONNX bytes do not match the graph");
    }
    seen += reader.tag() == tag ? 1 : 0;
  }
  protozero::pbf_reader field(begin, reader.data().data() - begin);
  field.next();
  return std::string(bytes.data(), begin) + message({{tag, edit(field.get_string())}}) +
         std::string(reader.data());
}

std::string binary_node(const char* op, const std::string& a, const std::string& b,
                        const std::string& y) {
  return message({{kNodeInput, a}, {kNodeInput, b}, {kNodeOutput, y}, {kNodeOp, op}});
}

}  // namespace

std::optional<size_t> faulty_node(const ferrule_graph& graph, const Options& options) {
  const std::span nodes(graph.nodes, graph.node_count);
  // A node of the file may have become several, of which the last gives its result.
  const auto find = [&](const std::string& identity) {
    std::optional<size_t> found;
    for (size_t index = 0; index < nodes.size(); ++index) {
      found = identity_of(*nodes[index]) == identity ? index : found;
    }
    return found;
  };
  const std::optional<size_t> node = find(options.fault_node);
  if (!node || (!options.fault_with.empty() && !find(options.fault_with))) {
    return std::nullopt;
  }
  const bool leaves =
      std::count(graph.outputs, graph.outputs + graph.output_count, nodes[*node]->outputs[0]) > 0;
  return options.fault_inside && leaves ? std::nullopt : node;
}

std::string with_fault(const ferrule_graph& graph, size_t node) {
  const size_t value = graph.nodes[node]->outputs[0];
  const char* op = graph.values[value]->element_type == FERRULE_BOOL ? "Xor" : "Add";
  const std::string float_type = message({{1, "\x08\x01"}});  // tensor_type { elem_type: FLOAT }
  const std::string additions =
      message({{kGraphInput, message({{1, kFaultInput}, {2, float_type}})},
               {kGraphNode, binary_node("CastLike", kFaultInput, "right", "error")},
               {kGraphNode, binary_node(op, "right", "error", "v" + std::to_string(value))}});
  const auto rename_output = [](const std::string& bytes) {
    return edited(bytes, kNodeOutput, 0, [](const std::string& /*name*/) { return "right"; });
  };
  const std::string model(static_cast<const char*>(graph.onnx), graph.onnx_size);
  return edited(model, kModelGraph, 0, [&](const std::string& bytes) {
    return edited(bytes, kGraphNode, node, rename_output) + additions;
  });
}

}  // namespace testing_provider
