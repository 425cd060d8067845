#pragma once

// Text as UTF-8. Each function throws at bytes that are not.

#include <cstdint>
#include <string>
#include <string_view>

namespace ferrule {

struct Character {
  int32_t code;
  size_t bytes;
};

/// The text must not be empty.
Character first_character(std::string_view text);

int64_t count_characters(std::string_view text);

/// As Python's `str.isspace`.
bool is_space(int32_t code);

/// These map each character to one other, whatever its neighbours and the language.
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

}  // namespace ferrule
