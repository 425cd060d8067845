#pragma once

#include <string>
#include <vector>

#include "cli/core/json.h"
#include "ferrule/ferrule.hpp"

namespace ferrule::cli {

struct Outputs {
  std::vector<std::string> names;
  std::vector<Value> values;
};

/// Prints each output's type, shape, range and first values.
void print_outputs(const Outputs& outputs);

/// {"name", "type", "shape", "data"}, where only a tensor has a shape.
Json describe_as_json(const std::string& name, const Value& value, bool with_data);

}  // namespace ferrule::cli
