#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/unicode.h"
#include "support/function_ref.h"
#include "text/files/spec.h"

namespace ferrule {

using OnMatch = FunctionRef<void(size_t begin, size_t end)>;

/// Reports the matches of something in a text, from left to right and without overlaps.
using Finder = std::function<void(std::string_view text, OnMatch on_match)>;

/// Each character that passes is a match of its own.
Finder character_finder(CharacterTest test);
Finder string_finder(std::string string);
Finder regex_finder(std::string pattern);

/// Reads {"String": ...} or {"Regex": ...}.
Finder read_finder(const Spec& spec);

std::string replace_matches(std::string_view text, const Finder& finder,
                            std::string_view replacement);

/// Throws if `original` bytes have become far more than any real tokenizer makes of them. Without
/// that, a chain of replacements in a small file could fill all memory.
void check_growth(size_t original, size_t size);

}  // namespace ferrule
