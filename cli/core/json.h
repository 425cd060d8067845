#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace ferrule::cli {

using Json = nlohmann::ordered_json;

/// Parses a user's decoded file. Beyond the standard it takes comments, trailing commas, and
/// Python's NaN, Infinity and -Infinity, which become strings. A repeated key is an error.
Json parse_json(std::string_view text);

/// Parses JSON from the library.
Json parse_library_json(std::string_view text);

/// JSON on one line, in printable ASCII.
std::string format_json(const Json& json);

void print_json(const Json& json);

/// The start of the JSON, for a message.
std::string excerpt(const Json& json);

}  // namespace ferrule::cli
