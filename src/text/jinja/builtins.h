#pragma once

#include <string_view>

#include "text/jinja/arguments.h"

namespace ferrule::jinja {

/// `subject | name(...)` and `subject is name(...)`. They throw for an unknown name.
Value apply_filter(std::string_view name, const Value& subject, const Arguments& arguments);
bool apply_test(std::string_view name, const Value& subject, const Arguments& arguments);

/// Each is null if there is none of that name.
const Builtin* find_method(const Value& subject, std::string_view name);
const Builtin* find_string_method(std::string_view name);
const Builtin* find_list_filter(std::string_view name);

/// Calls a method that is known to exist.
inline Value call_method(const Value& subject, std::string_view name,
                         const Arguments& arguments = {}) {
  return find_method(subject, name)->apply(subject, arguments);
}

}  // namespace ferrule::jinja
