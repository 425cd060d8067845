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
      : problems_(outer.problems_), outer_(&outer), describe_(describe) {}

  /// Adds a problem. What would be a wrong argument from a caller is a wrong graph from a file.
  void report(Error error) const {
    if (error.code() == ErrorCode::kInvalidArgument) {
      error = {ErrorCode::kInvalidGraph, error.what()};
    }
    for (const Place* place = this; place->describe_; place = place->outer_) {
      error = error.within((*place->describe_)());
    }
    problems_.add(std::move(error));
  }

  /// Adds a problem with the graph.
  void report(std::string message) const { report({ErrorCode::kInvalidGraph, std::move(message)}); }

 private:
  Problems& problems_;
  const Place* outer_ = nullptr;
  std::optional<FunctionRef<std::string()>> describe_;
};

}  // namespace ferrule::onnx
