#pragma once

#include <string>

#include "diagnose/json.h"

// What the reports for terminals share.

namespace ferrule {

/// A name from a model must not move a terminal's cursor, or start a line of its own.
std::string without_controls(const Json& name);

/// "1 node", "2 nodes".
std::string count_of(size_t count, const char* noun);

}  // namespace ferrule
