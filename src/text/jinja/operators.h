#pragma once

// Python's operators and built-in functions on values.

#include <string>
#include <string_view>

#include "support/function_ref.h"
#include "text/jinja/value.h"

namespace ferrule::jinja {

/// `symbol` is one of + - * / // % ** and ~.
Value calculate(std::string_view symbol, const Value& a, const Value& b);

/// `symbol` is one of == != < <= > >= "in" and "not in".
bool compare(std::string_view symbol, const Value& a, const Value& b);

/// A list in stable order, by its items or by their keys.
Value sorted(const Value& list, bool descending);
Value sorted(const Value& list, bool descending, FunctionRef<Value(const Value&)> key_of);

/// A string as it is, or a number as so many spaces.
std::string indentation(const Value& width);

}  // namespace ferrule::jinja
