#pragma once

// Byte-level tokenizers write each byte as a visible character: a space is "Ġ".

#include <string>
#include <string_view>

namespace ferrule {

std::string to_byte_alphabet(std::string_view bytes);

/// A token that has a character from outside the alphabet, as added tokens may, stands for itself.
std::string from_byte_alphabet(std::string_view token);

}  // namespace ferrule
