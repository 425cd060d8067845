#pragma once

#include <string_view>
#include <vector>

#include "ops/operator.h"

namespace ferrule {

/// The operator of this name, or null.
const OperatorSpec* find_operator(std::string_view name);

inline bool is_operator(std::string_view name) {
  return find_operator(name) != nullptr;
}

/// Every operator, sorted by name.
std::vector<const OperatorSpec*> all_operators();

}  // namespace ferrule
