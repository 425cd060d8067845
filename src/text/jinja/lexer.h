#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ferrule::jinja {

struct Token {
  enum class Kind { kText, kName, kString, kNumber, kSymbol, kEnd };

  Kind kind;
  /// A string's escapes are resolved. The symbols include "{{", "}}", "{%" and "%}".
  std::string text;
  int line;
};

/// Cuts a template into tokens, the last of which is kEnd. Comments are dropped, and white space is
/// trimmed as with Jinja's `trim_blocks` and `lstrip_blocks`. Errors name the line.
std::vector<Token> tokenize(std::string_view source);

}  // namespace ferrule::jinja
