#pragma once

#include <string_view>

#include "text/jinja/syntax.h"

namespace ferrule::jinja {

/// The body of a template, which is UTF-8. Errors name the line.
Syntax parse(std::string_view source);

}  // namespace ferrule::jinja
