#include "ops/strings/unicode.h"

#include <utf8proc.h>

#include <array>

#include "base/error.h"

namespace ferrule {
namespace {

std::string map_characters(std::string_view text, int32_t (*map)(int32_t)) {
  std::string result;
  while (!text.empty()) {
    const Character character = first_character(text);
    std::array<utf8proc_uint8_t, 4> encoded;
    result.append(encoded.begin(),
                  encoded.begin() + utf8proc_encode_char(map(character.code), encoded.data()));
    text.remove_prefix(character.bytes);
  }
  return result;
}

}  // namespace

Character first_character(std::string_view text) {
  int32_t code = 0;
  const utf8proc_ssize_t bytes = utf8proc_iterate(
      reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &code);
  require(bytes > 0, "a string is not valid UTF-8");
  return {code, static_cast<size_t>(bytes)};
}

int64_t count_characters(std::string_view text) {
  int64_t count = 0;
  for (; !text.empty(); ++count) {
    text.remove_prefix(first_character(text).bytes);
  }
  return count;
}

bool is_space(int32_t code) {
  const utf8proc_property_t& property = *utf8proc_get_property(code);
  return property.category == UTF8PROC_CATEGORY_ZS ||
         property.bidi_class == UTF8PROC_BIDI_CLASS_WS ||
         property.bidi_class == UTF8PROC_BIDI_CLASS_B ||
         property.bidi_class == UTF8PROC_BIDI_CLASS_S;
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
