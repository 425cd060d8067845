#pragma once

#include <optional>
#include <string>

#include "base/problems.h"
#include "support/function_ref.h"

namespace ferrule::onnx {

/// Where in a model the reader is. The words are only put together if something is wrong.
class Place {
 public:
  /// The main graph.
  explicit Place(Problems& problems) : problems_(problems) {}

  /// A part of `outer`. Both arguments must outlive it.
  Place(const Place& outer, FunctionRef<std::string()> describe)
      : problems_(outer.problems_), root_(outer.root_), outer_(&outer), describe_(describe) {}

  /// Adds a problem. What would be a wrong argument from a caller is a wrong graph from a file.
  /// Throws once the problems are too many to list.
  void report(const Error& error) const;

  /// Adds a problem with the graph.
  void report(std::string message) const { report({ErrorCode::kInvalidGraph, std::move(message)}); }

 private:
  void describe_to(std::string& words) const;

  Problems& problems_;
  const Place* root_ = this;
  mutable size_t problem_bytes_ = 0;  // Counted in the root.
  const Place* outer_ = nullptr;
  std::optional<FunctionRef<std::string()>> describe_;
};

}  // namespace ferrule::onnx
