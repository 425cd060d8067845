#pragma once

#include <string>

#include "text/jinja/value.h"

namespace ferrule::jinja {

/// Python's `str`, as a string value.
Value to_text(const Value& value);

/// The text as markup: as it is if it is that already, and else escaped for HTML.
Value to_markup(const Value& value);

/// Python's `repr`.
void append_repr(std::string& output, const Value& value);

/// Python's `pattern % values`, for `%s`, `%r` and `%d`.
Value format_with_percent(std::string_view pattern, std::span<const Value> values);

/// Python's `pattern.format(...)`, for fields that are empty, a number or a name.
Value format_with_braces(std::string_view pattern, const Arguments& arguments);

}  // namespace ferrule::jinja
