#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <utility>

namespace ferrule {

/// Prints a shape or a list of axes as "[1,3,224,224]".
std::string to_string(std::span<const int64_t> values);

namespace detail {

template <typename T>
concept HasToString = !std::is_arithmetic_v<T> && requires(const T& value) {
  to_string(value);
};

template <typename T>
decltype(auto) printable(const T& value) {
  if constexpr (HasToString<T>) {
    return to_string(value);
  } else {
    return (value);
  }
}

template <typename T>
using Printable = std::remove_cvref_t<decltype(printable(std::declval<const T&>()))>;

template <typename... Args>
std::string format_printable(fmt::string_view pattern, const Args&... args) {
  return fmt::vformat(pattern, fmt::make_format_args(args...));
}

}  // namespace detail

/// A format string that is checked against its arguments at compile time.
template <typename... Args>
using Pattern = fmt::format_string<detail::Printable<Args>...>;

/// Like fmt::format, but anything that has a `to_string` prints through it. That spares each type
/// a formatter, and each source file the heavy half of fmt.
template <typename... Args>
std::string text(Pattern<Args...> pattern, const Args&... args) {
  return detail::format_printable(pattern, detail::printable(args)...);
}

/// Lists names in a message: `"a", "b" and "c"`. A long list is cut short.
std::string quoted_list(std::span<const std::string> names);

}  // namespace ferrule
