#pragma once

#include <cstdint>
#include <string_view>

// These reach inner layers, whose classes have the same names as those of the public C++ API. So
// they cannot share a source with the other parsers.
namespace ferrule::fuzz {

/// Reads a language model's folder in which one of the files of settings holds `bytes`.
void folder_settings(std::string_view bytes, uint8_t choice);

/// Chooses among a folder's variants. The first line is the one wanted, and the others are paths.
void folder_listing(std::string_view lines, uint8_t choice);

}  // namespace ferrule::fuzz
