#include "cli/core/unicode.h"

#include <iconv.h>

#include <array>
#include <bit>
#include <cstdint>

#include "cli/core/failure.h"

namespace ferrule::cli {
namespace {

using namespace std::string_view_literals;

constexpr char32_t kReplacement = 0xFFFD;

/// The least character that takes 1, 2, 3 and 4 bytes.
constexpr std::array<char32_t, 4> kLeastOfLength = {0, 0x80, 0x800, 0x10000};

bool is_character(char32_t c) {
  return c < 0xD800 || (c > 0xDFFF && c <= 0x10FFFF);
}

bool is_control(char32_t c) {
  return c < 0x20 || (c >= 0x7F && c < 0xA0) || (c >= 0x2028 && c <= 0x202E) ||
         (c >= 0x2066 && c <= 0x2069);
}

const char* guess_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) {
    return "UTF-32";
  }
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    return "UTF-16";
  }
  if (bytes.size() >= 2 && (bytes[0] == '\0') != (bytes[1] == '\0')) {
    return bytes[0] == '\0' ? "UTF-16BE" : "UTF-16LE";
  }
  return is_utf8(bytes) || bytes.starts_with(kByteOrderMark) ? "UTF-8" : "WINDOWS-1252";
}

std::string to_utf8(std::string_view bytes, const char* encoding) {
  std::string text(bytes.size() * 3, '\0');
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<intptr_t>(converter) == -1) {
    fail("this system cannot read {} text; save the file as UTF-8", encoding);
  }
  char* source = const_cast<char*>(bytes.data());
  size_t unread = bytes.size();
  char* target = text.data();
  size_t room = text.size();
  iconv(converter, &source, &unread, &target, &room);
  iconv_close(converter);
  if (unread != 0) {
    fail("not text: byte {} is not {}", bytes.size() - unread + 1, encoding);
  }
  text.resize(text.size() - room);
  return text;
}

}  // namespace

std::optional<char32_t> take_character(std::string_view& text) {
  const auto lead = static_cast<unsigned char>(text.front());
  text.remove_prefix(1);
  if (lead < 0x80) {
    return lead;
  }
  const auto more = static_cast<size_t>(std::countl_one(lead) - 1);
  if (more < 1 || more > 3 || more > text.size()) {
    return std::nullopt;
  }
  char32_t character = lead & (0x3FU >> more);
  for (const char byte : text.substr(0, more)) {
    if ((byte & 0xC0) != 0x80) {
      return std::nullopt;
    }
    character = character << 6 | (byte & 0x3F);
  }
  if (character < kLeastOfLength[more] || !is_character(character)) {
    return std::nullopt;
  }
  text.remove_prefix(more);
  return character;
}

void append_character(std::string& text, char32_t character) {
  constexpr std::array<char32_t, 4> kLead = {0, 0xC0, 0xE0, 0xF0};
  character = is_character(character) ? character : kReplacement;
  size_t more = 3;
  while (character < kLeastOfLength[more]) {
    --more;
  }
  text += static_cast<char>(kLead[more] | character >> (6 * more));
  while (more-- > 0) {
    text += static_cast<char>(0x80 | (character >> (6 * more) & 0x3F));
  }
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    if (!take_character(text)) {
      return false;
    }
  }
  return true;
}

std::string repair_utf8(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    append_character(result, take_character(text).value_or(kReplacement));
  }
  return result;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const auto byte = static_cast<unsigned char>(text.front());
    const std::optional<char32_t> character = take_character(text);
    if (character && !is_control(*character)) {
      append_character(result, *character);
    } else if (byte == '\n' || byte == '\t') {
      result += byte == '\n' ? "\\n" : "\\t";
    } else if (character && *character >= 0x80) {
      result += fmt::format("\\u{:04x}", static_cast<uint32_t>(*character));
    } else {
      result += fmt::format("\\x{:02x}", byte);
    }
  }
  return result;
}

std::string decode_text_file(std::string_view bytes) {
  const std::string text = to_utf8(bytes, guess_encoding(bytes));
  if (text.find('\0') != std::string::npos) {
    fail("not text: it holds zero bytes");
  }
  std::string_view rest = text;
  while (rest.starts_with(kByteOrderMark)) {
    rest.remove_prefix(kByteOrderMark.size());
  }
  return std::string(rest);
}

}  // namespace ferrule::cli
