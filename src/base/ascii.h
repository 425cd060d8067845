#pragma once

#include <algorithm>
#include <string_view>

namespace ferrule {

/// For names of options and the like: only ASCII letters have a case, whatever the locale.
inline bool equal_ignoring_case(std::string_view a, std::string_view b) {
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  return std::ranges::equal(a, b, {}, lower, lower);
}

}  // namespace ferrule
