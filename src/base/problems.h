#pragma once

#include <vector>

#include "base/error.h"

namespace ferrule {

/// Collects what stops a model from loading, so that a user learns of all of it at once.
class Problems {
 public:
  void add(Error error) { errors_.push_back(std::move(error)); }
  const std::vector<Error>& all() const { return errors_; }

  /// Throws the first problem's code with a message that lists the first few, if there are any.
  void throw_if_any() const;

 private:
  std::vector<Error> errors_;
};

}  // namespace ferrule
