#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "ferrule/provider.h"
#include "graph/graph.h"

namespace ferrule {

/// Values as provider.h describes them. It refers to the names and data that it is given.
class FlatValues {
 public:
  /// `data` may be no tensor.
  const ferrule_graph_value* add(const char* name, const Type& type, const Tensor& data);

  const std::vector<const ferrule_graph_value*>& all() const { return pointers_; }

 private:
  std::deque<Shape> shapes_;  // And their symbols.
  std::unordered_map<std::string, int64_t> symbols_;
  std::deque<ferrule_graph_value> values_;
  std::vector<const ferrule_graph_value*> pointers_;
};

/// A graph without bodies as provider.h describes it. A value's index is its id. The graph must
/// outlive this.
class FlatGraph {
 public:
  FlatGraph(const Graph& graph, ferrule_onnx_form form);
  FlatGraph(const FlatGraph&) = delete;
  FlatGraph& operator=(const FlatGraph&) = delete;

  const ferrule_graph* get() const { return &graph_; }

 private:
  void add_node(const Node& node);
  const ferrule_attribute* add_attribute(const Attribute& attribute);
  const size_t* add_indices(const Values& values);

  FlatValues values_;
  FlatValues attribute_tensors_;
  std::deque<std::string> labels_;
  std::deque<std::vector<size_t>> indices_;
  std::deque<std::vector<const char*>> strings_;
  std::deque<ferrule_attribute> attributes_;
  std::deque<std::vector<const ferrule_attribute*>> attribute_lists_;
  std::deque<ferrule_graph_node> nodes_;
  std::vector<const ferrule_graph_node*> node_list_;
  std::string onnx_;
  ferrule_graph graph_{};
};

}  // namespace ferrule
