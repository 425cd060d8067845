#pragma once

#include <string_view>

#include "text/jinja/value.h"

namespace ferrule::jinja {

/// As Python's `json.loads`: objects keep their order, and 1.0 stays a float.
Value from_json(std::string_view json);

/// The filter `tojson` as transformers defines it, which is Python's `json.dumps`.
Value to_json(const Value& value, const Arguments& arguments);

}  // namespace ferrule::jinja
