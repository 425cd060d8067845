#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace ferrule::onnx {

struct Frame;

/// The values that the bodies of one node read from the graph that holds the node.
class Captures {
 public:
  /// The bodies already have their own inputs. `total` counts towards the model's `kMostCaptures`.
  Captures(const Frame& holder, std::vector<Graph*> bodies, size_t& total)
      : holder_(holder), bodies_(std::move(bodies)), total_(total) {}

  const Frame& holder() const { return holder_; }
  const Values& values() const { return values_; }

  /// The input of `body` that stands for a value of the holder. At the first call for a value,
  /// every body gains such an input.
  Value* input_for(Value* value, const Graph& body);

 private:
  const Frame& holder_;
  std::vector<Graph*> bodies_;
  size_t& total_;
  Values values_;
  std::unordered_map<const Value*, size_t> indices_;
};

/// A graph that is being built.
struct Frame {
  Graph& graph;
  /// Null for the main graph.
  Captures* captures = nullptr;
};

/// What a name stands for.
struct Binding {
  /// Null for an input that the call of a function leaves out.
  Value* value = nullptr;
  const Frame* owner = nullptr;

  /// The value as `frame` sees it, which is the owner or a body somewhere inside the owner.
  Value* seen_from(const Frame& frame) const;
};

/// The names of a graph or of one call of a function. Scopes and frames differ because a function
/// has names of its own but adds its nodes to the caller's graph.
class Scope {
 public:
  explicit Scope(const Scope* outer = nullptr) : outer_(outer) {}

  /// False if this very scope already has the name. A name may hide an outer one.
  bool define(std::string_view name, Binding binding) {
    return bindings_.emplace(name, binding).second;
  }

  const Binding* find(std::string_view name) const;

 private:
  const Scope* outer_;
  std::unordered_map<std::string_view, Binding> bindings_;
};

}  // namespace ferrule::onnx
