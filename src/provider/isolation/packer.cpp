#include "provider/isolation/packer.h"

#include <bit>
#include <cstring>

#include "base/memory.h"
#include "support/integers.h"

namespace ferrule::isolation {

void* Packer::place(const void* bytes, size_t size, size_t alignment) {
  const size_t offset = round_up(size_, alignment);
  size_ = offset + size;
  if (bytes != nullptr) {
    write_bytes(offset, bytes, size);
  }
  return std::bit_cast<void*>(address_ + offset);
}

void Packer::write_bytes(size_t offset, const void* bytes, size_t size) {
  if (offset + size <= memory_.size()) {
    std::memcpy(memory_.data() + offset, bytes, size);
  }
}

const char* Packer::add(const char* text) {
  return text != nullptr ? add_array(text, std::strlen(text) + 1) : nullptr;
}

const ferrule_graph_value* Packer::add(const ferrule_graph_value* value) {
  ferrule_graph_value copy = *value;
  copy.name = add(value->name);
  copy.shape = add_array(value->shape, value->rank > 0 ? value->rank : 0);
  copy.symbols = add_array(value->symbols, value->rank > 0 ? value->rank : 0);
  copy.data = value->data != nullptr ? place(value->data, value->bytes, kAlignment) : nullptr;
  return add_array(&copy, 1);
}

const ferrule_attribute* Packer::add(const ferrule_attribute* attribute) {
  ferrule_attribute copy = *attribute;
  copy.name = add(attribute->name);
  copy.floats = add_array(attribute->floats, attribute->floats != nullptr ? copy.count : 0);
  copy.ints = add_array(attribute->ints, attribute->ints != nullptr ? copy.count : 0);
  copy.strings = attribute->strings != nullptr ? add_list(attribute->strings, copy.count) : nullptr;
  copy.tensor = attribute->tensor != nullptr ? add(attribute->tensor) : nullptr;
  return add_array(&copy, 1);
}

const ferrule_graph_node* Packer::add(const ferrule_graph_node* node) {
  ferrule_graph_node copy = *node;
  copy.op = add(node->op);
  copy.label = add(node->label);
  copy.inputs = add_array(node->inputs, node->input_count);
  copy.outputs = add_array(node->outputs, node->output_count);
  copy.attributes = add_list(node->attributes, node->attribute_count);
  return add_array(&copy, 1);
}

const ferrule_graph* Packer::add(const ferrule_graph* graph) {
  ferrule_graph copy = *graph;
  copy.values = add_list(graph->values, graph->value_count);
  copy.nodes = add_list(graph->nodes, graph->node_count);
  copy.inputs = add_array(graph->inputs, graph->input_count);
  copy.outputs = add_array(graph->outputs, graph->output_count);
  copy.onnx = graph->onnx != nullptr ? place(graph->onnx, graph->onnx_size, kAlignment) : nullptr;
  return add_array(&copy, 1);
}

}  // namespace ferrule::isolation
