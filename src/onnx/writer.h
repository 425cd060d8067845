#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "graph/graph.h"

namespace ferrule {

struct WriteOptions {
  /// Calls the value with id 7 "v7", and the node at index 7 "n7". Otherwise they keep their names,
  /// which are made unique where they are not.
  bool numbers_as_names = false;
  /// A larger constant is declared as an input, after the graph's own and in the order of the ids,
  /// and its data is left out. Bodies keep theirs.
  size_t largest_initializer = SIZE_MAX;
};

/// A prepared graph, bodies included, as the bytes of a standard ONNX model. Inputs and outputs are
/// declared with all that is known of their types, and sizes that are proved equal share a name.
/// Throws for the one node that today's opsets cannot express: a Scan of opset 8.
std::string write_model(const Graph& graph, const WriteOptions& options = {});

}  // namespace ferrule
