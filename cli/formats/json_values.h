#pragma once

#include "cli/core/json.h"
#include "ferrule/ferrule.hpp"

// In JSON a tensor is nested lists, a sequence a list of its items, a map an object, and an empty
// optional null. Numbers that are not finite are the strings "NaN", "Infinity" and "-Infinity".
namespace ferrule::cli {

/// A value of the kind and element type that `input` takes.
Value value_from_json(const Json& json, const ferrule_port& input);

Json value_to_json(const Value& value);

Json element_to_json(const Value& tensor, size_t index);

/// With the digits that a float32 needs and no more, unless `type` is float64.
Json real_to_json(double value, ferrule_element_type type);

}  // namespace ferrule::cli
