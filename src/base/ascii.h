#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

// For names of options and the like: only ASCII letters have a case, whatever the locale.

namespace ferrule {

inline char lower_letter(char c) {
  return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
}

inline bool equal_ignoring_case(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, lower_letter, lower_letter);
}

std::string lower_case(std::string_view text);

/// Without the spaces, tabs and line ends around it.
std::string_view trimmed(std::string_view text);

/// The pieces between any of the `separators`, empty ones included.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

/// As `string_view::find`, but in linear time.
size_t find_text(std::string_view text, std::string_view wanted);

/// The value of an option that is on or off: 1, true, yes, on, or their opposites.
bool parse_switch(std::string_view option, std::string_view value);

}  // namespace ferrule
