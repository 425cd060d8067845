#include "cli/core/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

namespace ferrule::cli {
namespace {

template <typename T>
std::optional<T> to_number(std::string_view text) {
  text = trim(text);
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) {
    return std::nullopt;
  }
  return value;
}

/// At least three significant digits, and no exponent.
std::string format_quantity(double value, std::string_view unit) {
  return fmt::format("{:.{}f} {}", value, value < 10 ? 2 : value < 100 ? 1 : 0, unit);
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpaces = " \t\r\n";
  const size_t first = text.find_first_not_of(kSpaces);
  if (first == std::string_view::npos) {
    return {};
  }
  return text.substr(first, text.find_last_not_of(kSpaces) + 1 - first);
}

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  }
  return result;
}

bool mentions(std::string_view text, std::initializer_list<std::string_view> words) {
  const std::string lower = lower_case(text);
  return std::any_of(words.begin(), words.end(),
                     [&](std::string_view word) { return lower.find(word) != std::string::npos; });
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find_first_of(separators)) != std::string_view::npos;) {
    parts.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  parts.push_back(text);
  return parts;
}

std::string join(const std::vector<std::string>& parts, std::string_view separator) {
  std::string result;
  for (size_t i = 0; i < parts.size(); ++i) {
    result.append(i == 0 ? "" : separator).append(parts[i]);
  }
  return result;
}

std::optional<int64_t> to_integer(std::string_view text) {
  return to_number<int64_t>(text);
}

std::optional<double> to_real(std::string_view text) {
  return to_number<double>(text);
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string format_shape(std::span<const int64_t> shape) {
  std::vector<std::string> sizes;
  for (const int64_t size : shape) {
    sizes.push_back(std::to_string(size));
  }
  return fmt::format("[{}]", join(sizes, ","));
}

std::string format_seconds(double seconds) {
  if (seconds >= 1) {
    return format_quantity(seconds, "s");
  }
  return seconds >= 1e-3 ? format_quantity(seconds * 1e3, "ms")
                         : format_quantity(seconds * 1e6, "us");
}

std::string format_bytes(double bytes) {
  constexpr std::array kUnits = {"B", "kB", "MB", "GB", "TB"};
  size_t unit = 0;
  for (; bytes >= 1000 && unit + 1 < kUnits.size(); ++unit) {
    bytes /= 1000;
  }
  return unit == 0 ? fmt::format("{:.0f} B", bytes) : format_quantity(bytes, kUnits[unit]);
}

}  // namespace ferrule::cli
