#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule::cli {

std::string_view trim(std::string_view text);

/// Changes ASCII letters only.
std::string lower_case(std::string_view text);

/// Whether the text, in any letter case, contains one of the lower-case `words`.
bool mentions(std::string_view text, std::initializer_list<std::string_view> words);

/// Splits at each of the characters in `separators`. There is always at least one part.
std::vector<std::string_view> split(std::string_view text, std::string_view separators);

std::string join(const std::vector<std::string>& parts, std::string_view separator);

/// The number that the whole text is, spaces aside.
std::optional<int64_t> to_integer(std::string_view text);
std::optional<double> to_real(std::string_view text);

/// "1 input", "2 inputs"
std::string counted(size_t count, std::string_view noun);

/// "[1,3,224,224]"
std::string format_shape(std::span<const int64_t> shape);

/// "1.25 ms"
std::string format_seconds(double seconds);

/// "86.1 MB", in powers of 1000.
std::string format_bytes(double bytes);

}  // namespace ferrule::cli
