#pragma once

#include <algorithm>
#include <string>
#include <utility>

// The case of ASCII letters, whatever the locale.

namespace ferrule {

/// Moves the letters of the alphabet that starts with `from` to the one that starts with `to`.
inline std::string with_case(std::string text, char from, char to) {
  std::ranges::transform(text, text.begin(), [&](char letter) {
    return letter >= from && letter < from + 26 ? static_cast<char>(letter - from + to) : letter;
  });
  return text;
}

inline std::string in_lower_case(std::string text) {
  return with_case(std::move(text), 'A', 'a');
}

inline std::string in_upper_case(std::string text) {
  return with_case(std::move(text), 'a', 'A');
}

}  // namespace ferrule
