#include "base/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <vector>

#include "base/error.h"

namespace ferrule {
namespace {

std::string map_characters(std::string_view text, int32_t (*map)(int32_t)) {
  std::string result;
  while (!text.empty()) {
    const Character character = first_character(text);
    append_character(result, map(character.code));
    text.remove_prefix(character.bytes);
  }
  return result;
}

/// How the first of some bytes, which are not empty, go towards a character.
struct Beginning {
  size_t fitting;  ///< Bytes that may begin a character: 0 for a stray byte.
  size_t needed;   ///< Bytes of the whole character.
};

Beginning beginning_of(std::string_view bytes) {
  const auto lead = static_cast<unsigned char>(bytes[0]);
  if (lead < 0x80) {
    return {1, 1};
  }
  if (lead < 0xC2 || lead > 0xF4) {
    return {0, 1};
  }
  const size_t needed = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  // The second byte's range excludes overlong forms, surrogates and what lies past U+10FFFF.
  int lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  int highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  size_t fitting = 1;
  for (; fitting < std::min(needed, bytes.size()); ++fitting) {
    const auto byte = static_cast<unsigned char>(bytes[fitting]);
    if (byte < lowest || byte > highest) {
      break;
    }
    lowest = 0x80;
    highest = 0xBF;
  }
  return {fitting, needed};
}

int combining_class(int32_t code) {
  return utf8proc_get_property(code)->combining_class;
}

/// utf8proc's own ordering takes quadratic time on a long run of marks.
void order_marks(std::vector<int32_t>& codes) {
  const auto is_starter = [](int32_t code) { return combining_class(code) == 0; };
  for (auto run = codes.begin(); run != codes.end();) {
    run = std::find_if_not(run, codes.end(), is_starter);
    const auto end = std::find_if(run, codes.end(), is_starter);
    if (end - run > 1) {
      std::stable_sort(
          run, end, [](int32_t a, int32_t b) { return combining_class(a) < combining_class(b); });
    }
    run = end;
  }
}

}  // namespace

Character first_character(std::string_view text) {
  int32_t code = 0;
  const utf8proc_ssize_t bytes = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  require(bytes > 0, "a string is not valid UTF-8");
  return {code, static_cast<size_t>(bytes)};
}

Character last_character(std::string_view text) {
  size_t start = text.size() - 1;
  while (start > 0 && !starts_character(text[start])) {
    --start;
  }
  return first_character(text.substr(start));
}

int64_t count_characters(std::string_view text) {
  int64_t count = 0;
  for (; !text.empty(); ++count) {
    text.remove_prefix(first_character(text).bytes);
  }
  return count;
}

void append_character(std::string& text, int32_t code) {
  std::array<utf8proc_uint8_t, 4> encoded{};
  const auto size = static_cast<size_t>(utf8proc_encode_char(code, encoded.data()));
  text.append(reinterpret_cast<const char*>(encoded.data()), size);
}

size_t valid_prefix(std::string_view bytes) {
  size_t size = 0;
  while (size < bytes.size()) {
    const Beginning next = beginning_of(bytes.substr(size));
    if (next.fitting != next.needed) {
      break;
    }
    size += next.needed;
  }
  return size;
}

size_t unfinished_suffix(std::string_view bytes) {
  for (size_t size = 1; size <= std::min<size_t>(3, bytes.size()); ++size) {
    const Beginning last = beginning_of(bytes.substr(bytes.size() - size));
    if (last.fitting == size && last.needed > size) {
      return size;
    }
  }
  return 0;
}

std::string repair_utf8(std::string_view bytes) {
  std::string result;
  while (true) {
    const size_t valid = valid_prefix(bytes);
    result += bytes.substr(0, valid);
    bytes.remove_prefix(valid);
    if (bytes.empty()) {
      return result;
    }
    append_character(result, 0xFFFD);
    bytes.remove_prefix(std::max<size_t>(1, beginning_of(bytes).fitting));
  }
}

std::string_view strip_start(std::string_view text, const CharacterTest& is_stripped) {
  while (!text.empty() && is_stripped(first_character(text).code)) {
    text.remove_prefix(first_character(text).bytes);
  }
  return text;
}

std::string_view strip_end(std::string_view text, const CharacterTest& is_stripped) {
  while (!text.empty() && is_stripped(last_character(text).code)) {
    text.remove_suffix(last_character(text).bytes);
  }
  return text;
}

std::string_view category_of(int32_t code) {
  return {utf8proc_category_string(code), 2};
}

bool is_space(int32_t code) {
  const utf8proc_property_t& property = *utf8proc_get_property(code);
  return property.category == UTF8PROC_CATEGORY_ZS ||
         property.bidi_class == UTF8PROC_BIDI_CLASS_WS ||
         property.bidi_class == UTF8PROC_BIDI_CLASS_B ||
         property.bidi_class == UTF8PROC_BIDI_CLASS_S;
}

bool is_white_space(int32_t code) {
  return is_space(code) && (code < 0x1C || code > 0x1F);
}

bool is_word_character(int32_t code) {
  const std::string_view category = category_of(code);
  const auto within = [code](int32_t first, int32_t last) { return code >= first && code <= last; };
  const bool is_enclosed_letter = within(0x24B6, 0x24E9) || within(0x1F130, 0x1F149) ||
                                  within(0x1F150, 0x1F169) || within(0x1F170, 0x1F189);
  return category[0] == 'L' || category[0] == 'M' || category == "Nd" || category == "Nl" ||
         category == "Pc" || within(0x200C, 0x200D) || is_enclosed_letter;
}

size_t first_grapheme(std::string_view text) {
  Character previous = first_character(text);
  size_t size = previous.bytes;
  int32_t state = 0;
  while (size < text.size()) {
    const Character next = first_character(text.substr(size));
    if (utf8proc_grapheme_break_stateful(previous.code, next.code, &state)) {
      break;
    }
    size += next.bytes;
    previous = next;
  }
  return size;
}

std::string normal_form(std::string_view text, NormalForm form) {
  const bool is_compatible = form == NormalForm::kNfkc || form == NormalForm::kNfkd;
  const auto options =
      utf8proc_option_t(UTF8PROC_DECOMPOSE | (is_compatible ? UTF8PROC_COMPAT : 0));
  std::vector<int32_t> codes;
  codes.reserve(text.size());
  while (!text.empty()) {
    const Character character = first_character(text);
    std::array<int32_t, 18> parts{};  // Unicode promises that no decomposition is longer.
    const utf8proc_ssize_t count =
        utf8proc_decompose_char(character.code, parts.data(), parts.size(), options, nullptr);
    codes.insert(codes.end(), parts.begin(), parts.begin() + count);
    text.remove_prefix(character.bytes);
  }
  order_marks(codes);
  if (form == NormalForm::kNfc || form == NormalForm::kNfkc) {
    codes.resize(utf8proc_normalize_utf32(codes.data(), std::ssize(codes),
                                          utf8proc_option_t(UTF8PROC_COMPOSE | UTF8PROC_STABLE)));
  }
  std::string result;
  for (const int32_t code : codes) {
    append_character(result, code);
  }
  return result;
}

std::string to_lower(std::string_view text) {
  return map_characters(text, utf8proc_tolower);
}

std::string to_upper(std::string_view text) {
  // Unicode gives the sharp s no single capital, but utf8proc does.
  return map_characters(text,
                        [](int32_t code) { return code == U'ß' ? code : utf8proc_toupper(code); });
}

}  // namespace ferrule
