#pragma once

#include <string>

#include "text/jinja/syntax.h"

namespace ferrule::jinja {

/// A template's output. Errors name the line.
std::string run(const Syntax& body, const Dict& variables);

}  // namespace ferrule::jinja
