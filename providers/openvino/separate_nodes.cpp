#include "separate_nodes.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <set>

#include "values.h"

namespace ferrule::openvino {
namespace {

using protozero::pbf_reader;
using protozero::pbf_writer;

enum ModelTag { kIrVersion = 1, kGraph = 7, kOpsetImport = 8 };
enum GraphTag { kNode = 1, kInitializer = 5, kInput = 11, kOutput = 12 };
enum NameTag { kValueName = 1, kNodeOutput = 2, kTensorName = 8 };

std::string_view next_bytes(pbf_reader& reader) {
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

/// Each writer ends its message when it is destroyed.
void declare_value(pbf_writer& graph, GraphTag tag, const std::string& name,
                   const HostValue& value) {
  enum { kType = 2, kTensorType = 1, kElement = 1, kShape = 2, kDimension = 1, kSize = 1 };
  pbf_writer info(graph, tag);
  info.add_string(kValueName, name);
  pbf_writer type(info, kType);
  pbf_writer tensor(type, kTensorType);
  tensor.add_int32(kElement, value.element_type);
  if (tag == kOutput) {
    return;  // So that OpenVINO shows what it can infer.
  }
  // Nested writers leave out a message that is empty, as these may be.
  std::string shape;
  for (const int64_t size : std::span(value.shape, value.rank)) {
    std::string dimension;
    if (size >= 0) {
      pbf_writer(dimension).add_int64(kSize, size);
    }
    pbf_writer(shape).add_message(kDimension, dimension);
  }
  tensor.add_message(kShape, shape);
}

/// The output "v7" becomes "out_v7". Every field of a NodeProto is a run of bytes.
void add_renamed(pbf_writer& graph, std::string_view node) {
  pbf_writer copy(graph, kNode);
  for (pbf_reader fields(node.data(), node.size()); fields.next();) {
    const protozero::pbf_tag_type tag = fields.tag();
    const std::string bytes(next_bytes(fields));
    copy.add_bytes(tag, tag == kNodeOutput && !bytes.empty() ? "out_" + bytes : bytes);
  }
}

}  // namespace

SeparateNodes::SeparateNodes(const ferrule_graph& graph) : graph_(graph) {
  pbf_writer header(header_);
  pbf_reader fields;
  for (pbf_reader model(static_cast<const char*>(graph.onnx), graph.onnx_size); model.next();) {
    switch (model.tag()) {
      case kIrVersion: header.add_int64(kIrVersion, model.get_int64()); break;
      case kOpsetImport: header.add_message(kOpsetImport, model.get_view()); break;
      case kGraph: fields = model.get_message(); break;
      default: model.skip();
    }
  }
  while (fields.next()) {
    if (fields.tag() == kNode) {
      nodes_.push_back(next_bytes(fields));
    } else if (fields.tag() == kInitializer) {
      const std::string_view bytes = next_bytes(fields);
      pbf_reader tensor(bytes.data(), bytes.size());
      if (tensor.next(kTensorName)) {
        initializers_.emplace(value_named(next_bytes(tensor)).value(), bytes);
      }
    } else {
      fields.skip();
    }
  }
}

std::string SeparateNodes::model_of(std::span<const size_t> nodes) const {
  std::string graph_bytes;
  pbf_writer graph(graph_bytes);
  std::set<size_t> inputs;
  for (const size_t index : nodes) {
    const HostNode& node = *graph_.nodes[index];
    add_renamed(graph, nodes_.at(index));
    inputs.insert(node.inputs, node.inputs + node.input_count);
    for (const size_t output : outputs_of(node)) {
      if (output != FERRULE_NO_VALUE) {
        declare_value(graph, kOutput, "out_v" + std::to_string(output), *graph_.values[output]);
      }
    }
  }
  inputs.erase(FERRULE_NO_VALUE);
  for (const size_t input : inputs) {
    if (const auto found = initializers_.find(input); found != initializers_.end()) {
      graph.add_message(kInitializer, found->second.data(), found->second.size());
    } else {
      declare_value(graph, kInput, "v" + std::to_string(input), *graph_.values[input]);
    }
  }
  std::string model = header_;
  pbf_writer(model).add_message(kGraph, graph_bytes);
  return model;
}

}  // namespace ferrule::openvino
