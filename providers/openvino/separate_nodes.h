#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/provider.h"

namespace ferrule::openvino {

/// Makes ONNX models in which a graph's nodes stand side by side, each reading only inputs and
/// weights. What OpenVINO makes of one node then depends on no other.
class SeparateNodes {
 public:
  explicit SeparateNodes(const ferrule_graph& graph);

  /// The model's outputs are those of the nodes at these indices, in order.
  std::string model_of(std::span<const size_t> nodes) const;

 private:
  const ferrule_graph& graph_;
  std::string header_;  // The fields of the model, but for its graph.
  std::vector<std::string_view> nodes_;
  std::map<size_t, std::string_view> initializers_;
};

}  // namespace ferrule::openvino
