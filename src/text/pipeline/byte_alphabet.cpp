#include "text/pipeline/byte_alphabet.h"

#include <array>

#include "base/unicode.h"

namespace ferrule {
namespace {

/// A byte that is visible in Latin-1 is that character. The other 68 follow from U+0100 on.
struct ByteAlphabet {
  constexpr ByteAlphabet() {
    bytes.fill(-1);
    int32_t spare = 256;
    for (int32_t byte = 0; byte < 256; ++byte) {
      const bool is_visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
      characters[byte] = is_visible ? byte : spare++;
      bytes[characters[byte]] = byte;
    }
  }

  std::array<int32_t, 256> characters{};
  std::array<int32_t, 256 + 68> bytes{};
};

constexpr ByteAlphabet kByteAlphabet;

}  // namespace

std::string to_byte_alphabet(std::string_view bytes) {
  std::string result;
  for (const char byte : bytes) {
    append_character(result, kByteAlphabet.characters[static_cast<unsigned char>(byte)]);
  }
  return result;
}

std::string from_byte_alphabet(std::string_view token) {
  std::string bytes;
  for (std::string_view rest = token; !rest.empty();) {
    const auto [code, size] = first_character(rest);
    if (code >= std::ssize(kByteAlphabet.bytes) || kByteAlphabet.bytes[code] < 0) {
      return std::string(token);
    }
    bytes += static_cast<char>(kByteAlphabet.bytes[code]);
    rest.remove_prefix(size);
  }
  return bytes;
}

}  // namespace ferrule
