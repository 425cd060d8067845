#pragma once

#include <cstdint>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "graph/attributes.h"
#include "graph/fact.h"

namespace ferrule {

class Graph;
class Node;
class Operator;
struct OperatorSpec;

/// An edge of a graph: an input, a constant or the output of a node.
class Value : public Fact {
 public:
  explicit Value(size_t id) : id_(id) {}

  /// Below the graph's `value_count()`, so a vector can hold something for each value.
  size_t id() const { return id_; }

  /// Null for an input or a constant.
  Node* producer() const { return producer_; }

  /// The nodes that read it, once for each time that they do.
  const std::vector<Node*>& readers() const { return readers_; }

  bool is_graph_output() const { return output_uses_ > 0; }
  bool is_used() const { return !readers_.empty() || is_graph_output(); }

  /// The node that makes its one and only use, or null.
  Node* sole_reader() const {
    return readers_.size() == 1 && !is_graph_output() ? readers_[0] : nullptr;
  }

  std::string name;

 private:
  friend class Graph;

  size_t id_;
  Node* producer_ = nullptr;
  std::vector<Node*> readers_;
  size_t output_uses_ = 0;
};

/// Null stands for an optional input or output that is left out.
using Values = std::vector<Value*>;

/// A node of the file. Errors and profiles speak of these, whatever rewrites have done since.
struct Origin {
  int64_t position = 0;  ///< The index in its graph, from 0. A function's nodes have the call's.
  std::string name;
  std::string op;
  size_t index = 0;  ///< In `Model::file_nodes`, so unique across graphs.
};

/// A subgraph of a control-flow node. It refers to nothing outside itself: its last inputs are the
/// node's captures.
struct Body {
  std::string name;  ///< That of the attribute: "then_branch".
  std::unique_ptr<Graph> graph;
};

/// The opset of nodes that rewrites make, which take each operator in its newest form.
inline constexpr int64_t kNewestOpset = INT32_MAX;

class Node {
 public:
  const Values& inputs() const { return inputs_; }
  const Values& outputs() const { return outputs_; }

  /// Null if it is left out, also past the end.
  Value* input(size_t index) const { return index < inputs_.size() ? inputs_[index] : nullptr; }
  Value* output(size_t index) const { return index < outputs_.size() ? outputs_[index] : nullptr; }

  /// Whether anything uses one of its outputs.
  bool is_used() const;

  /// "Add", or with any other than the default domain "com.microsoft.Attention".
  std::string op;
  /// The version of the operator's domain.
  int64_t opset = kNewestOpset;
  Attributes attributes;
  /// The nodes of the file that this one stands for. The first is the one that errors name.
  std::vector<Origin> origins;

  std::vector<Body> bodies;
  /// How many of the last inputs are values that the bodies read from the enclosing graph. Every
  /// body takes all of them, in the same order.
  size_t captures = 0;

  /// Set when the node is prepared: see ops/prepare.h.
  const OperatorSpec* spec = nullptr;
  std::shared_ptr<const Operator> rules;

  /// A rewrite may merge only nodes of one zone, and leaves those of `kFrozen` as they are.
  uint32_t zone = 0;
  static constexpr uint32_t kFrozen = UINT32_MAX;

  /// The position among the session's providers of the one that it is offloaded to.
  size_t provider = kNotOffloaded;
  static constexpr size_t kNotOffloaded = SIZE_MAX;
  bool is_offloaded() const { return provider != kNotOffloaded; }

 private:
  friend class Graph;

  Values inputs_;
  Values outputs_;
  std::list<Node>::iterator place_;
};

/// `node 41 "/encoder/Add_2" (Add)`
std::string to_string(const Node& node);

/// Nodes in an order in which they can run, and the values between them. Every change to the edges
/// goes through its methods, which keep producers and readers in step. Nodes and values never
/// move in memory, even when the graph does.
class Graph {
 public:
  Graph();
  Graph(Graph&& other) noexcept;
  Graph& operator=(Graph&& other) noexcept;
  ~Graph();

  std::list<Node>& nodes() { return nodes_; }
  const std::list<Node>& nodes() const { return nodes_; }
  const Values& inputs() const { return inputs_; }
  const Values& outputs() const { return outputs_; }
  size_t value_count() const { return values_.size(); }
  Value* value(size_t id) const { return values_[id].get(); }

  Value* add_input(std::string name, Type type);
  Value* add_constant(Tensor tensor, std::string name = {});

  /// An output may be any value, an input or a constant included, and any number of times.
  void add_output(Value* value);

  /// Adds a node with new outputs, ahead of `before` or else at the end.
  Node& add_node(std::string op, Values inputs, size_t output_count, Node* before = nullptr);

  /// As `add_node`, for a copy of a node of any graph, less its bodies, that reads other inputs.
  Node& add_copy(const Node& original, Values inputs, Node* before = nullptr);

  void set_input(Node& node, size_t index, Value* value);
  void remove_input(Node& node, size_t index);

  /// Leaves out an optional output of a node. It must be unused.
  void omit_output(Node& node, size_t index);

  /// Removes an input of the graph. It must be unused.
  void remove_input(size_t index);

  void remove_outputs();

  /// Makes every reader and graph output that uses `old_value` use `new_value`.
  void replace(Value* old_value, Value* new_value);

  /// Removes a node whose outputs are unused. The data of constants that only it read is freed.
  void erase(Node& node);

 private:
  Value* add_value();
  static void release(Value* value, Node& reader);

  std::list<Node> nodes_;
  std::vector<std::unique_ptr<Value>> values_;
  Values inputs_;
  Values outputs_;
};

}  // namespace ferrule
