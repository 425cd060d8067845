#pragma once

// Text as UTF-8. Unless it says otherwise, each function throws at bytes that are not.

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

namespace ferrule {

struct Character {
  int32_t code;
  size_t bytes;
};

/// The text must not be empty.
Character first_character(std::string_view text);
Character last_character(std::string_view text);

int64_t count_characters(std::string_view text);

void append_character(std::string& text, int32_t code);

/// Whether a character starts at this byte, which is so for all but continuation bytes.
inline bool starts_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0) != 0x80;
}

/// How many bytes at the start of any bytes are whole characters.
size_t valid_prefix(std::string_view bytes);

/// How many bytes at the end of any bytes are a character's beginning, which more could complete.
size_t unfinished_suffix(std::string_view bytes);

/// Any bytes as UTF-8: U+FFFD replaces each stray byte and each character that is cut short.
std::string repair_utf8(std::string_view bytes);

using CharacterTest = std::function<bool(int32_t)>;

/// The text without the characters at its start, or at its end, for which `is_stripped` holds.
std::string_view strip_start(std::string_view text, const CharacterTest& is_stripped);
std::string_view strip_end(std::string_view text, const CharacterTest& is_stripped);

/// Unicode's general category, such as "Lu".
std::string_view category_of(int32_t code);

/// As Python's `str.isspace`.
bool is_space(int32_t code);

/// Unicode's property White_Space: as `is_space`, without the separators U+001C to U+001F.
bool is_white_space(int32_t code);

/// What Unicode recommends for `\w`: letters, marks, digits, connectors and joiners.
bool is_word_character(int32_t code);

/// The length in bytes of the first extended grapheme cluster. The text must not be empty.
size_t first_grapheme(std::string_view text);

enum class NormalForm { kNfc, kNfd, kNfkc, kNfkd };

std::string normal_form(std::string_view text, NormalForm form);

/// These map each character to one other, whatever its neighbours and the language.
std::string to_lower(std::string_view text);
std::string to_upper(std::string_view text);

}  // namespace ferrule
