#pragma once

#include <unordered_map>
#include <vector>

#include "cpu/compiler.h"
#include "cpu/epilogue.h"

namespace ferrule::cpu {

/// Gathers element-wise nodes into trees, each of which becomes one step. A node waits for its
/// reader if that can take it in.
class Formulas {
 public:
  explicit Formulas(Compiler& compiler) : compiler_(compiler) {}

  /// The node must be a term. Those in `taken` are parts of other steps.
  void add(const Node& node, const Taken& taken);

  /// Adds the steps that a node of another step is waiting for.
  void finish_inputs_of(const Node& node);

 private:
  void finish(const Value* value);

  Compiler& compiler_;
  std::unordered_map<const Value*, std::vector<const Node*>> waiting_;  // Trees, by their results.
};

}  // namespace ferrule::cpu
