#pragma once

#include <initializer_list>
#include <span>
#include <string_view>

#include "graph/graph.h"

namespace ferrule {

/// Builds what replaces a node. Lowerings and rewrites change a graph only through this.
///
/// New nodes go just ahead of the old one and are in the newest opset. Each is prepared as it is
/// added, so its outputs have their types at once.
class Builder {
 public:
  Builder(Graph& graph, Node& old_node)
      : graph_(graph), old_node_(old_node), first_new_value_(graph.value_count()) {}

  /// Adds a node that has one output.
  Value* add(std::string_view op, Values inputs, Attributes attributes = {});

  /// Adds a node that has several.
  Values add(std::string_view op, Values inputs, Attributes attributes, size_t output_count);

  /// Adds a copy of a prepared node, less its bodies, that reads other inputs. It is not inferred.
  Node& copy(const Node& original, Values inputs);

  Value* constant(Tensor tensor);

  /// An int64 constant of rank 1.
  Value* integers(std::span<const int64_t> values);
  Value* integers(std::initializer_list<int64_t> values);

  /// An int64 constant of rank 0.
  Value* integer(int64_t value);

  /// A value of rank 0 with the element type of `like`.
  Value* scalar(double value, const Value* like);

  /// `value` itself if it has the type already.
  Value* cast(Value* value, ElementType element);

  /// Gives the old node's readers `results` in place of its outputs, and erases it. Lowerings do
  /// not call this: they return their results.
  void commit(std::span<Value* const> results);

  /// As `commit`, and also erases the nodes that only the old one needed. The node that makes
  /// `result`, if it is a new one, stands for all the erased ones from then on.
  void commit_and_absorb(Value* result);

  /// Whether the nodes whose work `result` takes over are all in the old node's zone.
  bool stays_in_zone(const Value* result) const;

  /// Erases the nodes that were added, and keeps the old one.
  void abandon();

 private:
  Graph& graph_;
  Node& old_node_;
  size_t first_new_value_;
};

/// The `lower` of an operator whose attributes became inputs in opset `since`, in the order of
/// `names`. Integers become int64; a float takes the element type of the first input.
Values attributes_to_inputs(Builder& builder, const Node& node, int64_t since,
                            std::initializer_list<std::string_view> names);

/// The shape of an input, for a lowering that cannot do without its rank. Refuses if it is unknown.
const Dims& known_shape(const Value* value);

}  // namespace ferrule
