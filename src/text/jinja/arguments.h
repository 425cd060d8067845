#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "text/jinja/value.h"

namespace ferrule::jinja {

/// What a function, method, filter or test is given, besides the value that it is applied to.
struct Arguments {
  /// Matches them to parameters, as Python does. One that was not given is nothing.
  std::vector<std::optional<Value>> match(std::span<const std::string_view> names) const;

  /// The same, for a structured binding. One that was not given is None.
  template <typename... Names>
  std::array<Value, sizeof...(Names)> bind(Names... names) const {
    const auto matched = match(std::array<std::string_view, sizeof...(Names)>{names...});
    std::array<Value, sizeof...(Names)> values;
    std::transform(matched.begin(), matched.end(), values.begin(),
                   [](const std::optional<Value>& value) { return value.value_or(None()); });
    return values;
  }

  void require_none() const { match({}); }

  /// Adds `*items`, or `**items` if they are named.
  void unpack(const Value& items, bool are_named);

  std::vector<Value> positional;
  std::vector<std::pair<std::string, Value>> named;
};

/// A filter, a test or a method.
struct Builtin {
  std::string_view name;
  Value (*apply)(const Value& subject, const Arguments& arguments);
};

/// Null if the table lacks the name.
const Builtin* find_builtin(std::span<const Builtin> table, std::string_view name);

/// An argument's value, or `fallback` for None.
inline Value or_else(const Value& argument, const Value& fallback) {
  return argument.is_none() ? fallback : argument;
}

}  // namespace ferrule::jinja
