#pragma once

// Reaching into values.

#include <string_view>

#include "text/jinja/value.h"

namespace ferrule::jinja {

/// What a loop over the value meets, as a list: items, keys or characters.
Value items_of(const Value& value);

int64_t length_of(const Value& value);

/// `value.name`, which prefers a method to a key, and `value[key]`, which prefers the key.
Value attribute_of(const Value& value, std::string_view name);
Value item_of(const Value& value, const Value& key);

/// `value[start:stop:step]`, with None for what is left out.
Value slice_of(const Value& value, const Value& start, const Value& stop, const Value& step);

}  // namespace ferrule::jinja
