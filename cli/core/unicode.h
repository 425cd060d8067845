#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace ferrule::cli {

/// In UTF-8.
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

/// Removes the first character of UTF-8 text, which is not empty. If the bytes there are not a
/// character, it removes one of them and returns nothing.
std::optional<char32_t> take_character(std::string_view& text);

/// Appends U+FFFD for a number that is no character.
void append_character(std::string& text, char32_t character);

bool is_utf8(std::string_view text);

/// Replaces the bytes that are not UTF-8 by U+FFFD.
std::string repair_utf8(std::string_view text);

/// Text that is safe to show: control characters, those that reorder text, and bytes that are not
/// UTF-8 become escapes such as \x1b.
std::string printable(std::string_view text);

/// A text file's contents as UTF-8, without a byte order mark. The file may be UTF-8, UTF-16,
/// UTF-32 with a mark, or else Windows-1252. Throws if it is not text.
std::string decode_text_file(std::string_view bytes);

}  // namespace ferrule::cli
