#include "provider/flat_graph.h"

#include "base/error.h"
#include "onnx/writer.h"

namespace ferrule {
namespace {

constexpr size_t kLargestInlineWeight = 4 << 10;

}  // namespace

const ferrule_graph_value* FlatValues::add(const char* name, const Type& type, const Tensor& data) {
  Shape& shape = shapes_.emplace_back();
  Shape& symbols = shapes_.emplace_back();
  bool is_known = type.shape.has_value();
  for (const Dim& size : type.shape.value_or(Dims())) {
    shape.push_back(size.is_known() ? size.value() : -1);
    symbols.push_back(
        size.is_known() ? -1 : symbols_.try_emplace(size.key(), symbols_.size()).first->second);
    is_known &= size.is_known();
  }
  const void* elements = data && data.size() == 0 ? static_cast<const void*>("") : data.raw();
  values_.push_back({.struct_size = sizeof(ferrule_graph_value),
                     .name = name,
                     .element_type = static_cast<ferrule_element_type>(type.element),
                     .rank = type.shape ? std::ssize(shape) : -1,
                     .shape = shape.data(),
                     .data = elements,
                     .bytes = is_known ? element_count(shape) * element_size(type.element) : 0,
                     .symbols = symbols.data()});
  return pointers_.emplace_back(&values_.back());
}

FlatGraph::FlatGraph(const Graph& graph, ferrule_onnx_form form) {
  // An output that is left out keeps its id, so there may be values that nothing refers to.
  for (size_t id = 0; id < graph.value_count(); ++id) {
    const Value& value = *graph.value(id);
    values_.add(value.name.c_str(), value.type, value.constant);
  }
  for (const Node& node : graph.nodes()) {
    add_node(node);
  }
  if (form != FERRULE_ONNX_NONE) {
    const size_t largest = form == FERRULE_ONNX_WHOLE ? SIZE_MAX : kLargestInlineWeight;
    onnx_ = write_model(graph, {.numbers_as_names = true, .largest_initializer = largest});
  }
  graph_ = {.struct_size = sizeof(ferrule_graph),
            .values = values_.all().data(),
            .value_count = values_.all().size(),
            .nodes = node_list_.data(),
            .node_count = node_list_.size(),
            .inputs = add_indices(graph.inputs()),
            .input_count = graph.inputs().size(),
            .outputs = add_indices(graph.outputs()),
            .output_count = graph.outputs().size(),
            .onnx = onnx_.empty() ? nullptr : onnx_.data(),
            .onnx_size = onnx_.size()};
}

void FlatGraph::add_node(const Node& node) {
  std::vector<const ferrule_attribute*>& attributes = attribute_lists_.emplace_back();
  for (const Attribute& attribute : node.attributes.all()) {
    attributes.push_back(add_attribute(attribute));
  }
  nodes_.push_back({.struct_size = sizeof(ferrule_graph_node),
                    .op = node.op.c_str(),
                    .label = labels_.emplace_back(to_string(node)).c_str(),
                    .inputs = add_indices(node.inputs()),
                    .input_count = node.inputs().size(),
                    .outputs = add_indices(node.outputs()),
                    .output_count = node.outputs().size(),
                    .attributes = attributes.data(),
                    .attribute_count = attributes.size()});
  node_list_.push_back(&nodes_.back());
}

const ferrule_attribute* FlatGraph::add_attribute(const Attribute& attribute) {
  ferrule_attribute flat{.struct_size = sizeof(flat), .name = attribute.name.c_str(), .count = 1};
  const auto set_strings = [&](std::span<const std::string> strings) {
    std::vector<const char*>& pointers = strings_.emplace_back();
    for (const std::string& string : strings) {
      pointers.push_back(string.c_str());
    }
    flat.strings = pointers.data();
    flat.count = pointers.size();
  };
  const Attribute::Data* data = &attribute.data;
  if (const auto* integer = std::get_if<int64_t>(data)) {
    flat.type = FERRULE_ATTRIBUTE_INT;
    flat.ints = integer;
  } else if (const auto* real = std::get_if<float>(data)) {
    flat.type = FERRULE_ATTRIBUTE_FLOAT;
    flat.floats = real;
  } else if (const auto* string = std::get_if<std::string>(data)) {
    flat.type = FERRULE_ATTRIBUTE_STRING;
    set_strings({string, 1});
  } else if (const auto* tensor = std::get_if<Tensor>(data)) {
    flat.type = FERRULE_ATTRIBUTE_TENSOR;
    flat.tensor = attribute_tensors_.add("", type_of(*tensor), *tensor);
  } else if (const auto* integers = std::get_if<std::vector<int64_t>>(data)) {
    flat.type = FERRULE_ATTRIBUTE_INTS;
    flat.ints = integers->data();
    flat.count = integers->size();
  } else if (const auto* reals = std::get_if<std::vector<float>>(data)) {
    flat.type = FERRULE_ATTRIBUTE_FLOATS;
    flat.floats = reals->data();
    flat.count = reals->size();
  } else if (const auto* strings = std::get_if<std::vector<std::string>>(data)) {
    flat.type = FERRULE_ATTRIBUTE_STRINGS;
    set_strings(*strings);
  } else {
    refuse("attribute \"{}\" is a type, which no provider can be given", attribute.name);
  }
  return &attributes_.emplace_back(flat);
}

const size_t* FlatGraph::add_indices(const Values& values) {
  std::vector<size_t>& indices = indices_.emplace_back();
  for (const Value* value : values) {
    indices.push_back(value != nullptr ? value->id() : FERRULE_NO_VALUE);
  }
  return indices.data();
}

}  // namespace ferrule
