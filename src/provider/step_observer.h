#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "graph/shape.h"

namespace ferrule {

class Node;

/// One kernel's run. What it points to is valid only during the call that reports it.
struct StepEvent {
  /// The nodes that it computed. A step that only moves data has the node that it does so for.
  std::span<const Node* const> nodes;
  bool moves_data = false;
  std::string_view kernel;
  int64_t begin = 0;  ///< From `now_nanoseconds`.
  int64_t end = 0;

  // The host fills in the rest.
  std::string_view provider;
  Shape shape;  ///< Of the last node's first output.
  double flops = 0;
};

class StepObserver {
 public:
  virtual void on_step(const StepEvent& event) = 0;

 protected:
  ~StepObserver() = default;
};

}  // namespace ferrule
