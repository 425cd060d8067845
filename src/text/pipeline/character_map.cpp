#include "text/pipeline/character_map.h"

#include "base/unicode.h"
#include "text/pipeline/finder.h"

namespace ferrule {
namespace {

/// Hugging Face looks up a grapheme as a whole only if it has at most so many bytes.
constexpr size_t kLongestWholeGrapheme = 5;

// The fields of a unit of the trie, as the Darts-clone library lays them out.
constexpr uint32_t kIsValue = 1U << 31;
constexpr uint32_t kLabel = 0xFF;
constexpr uint32_t kHasLeaf = 1U << 8;
constexpr uint32_t kHasWideOffset = 1U << 9;

uint32_t unit_offset(uint32_t unit) {
  return unit >> 10 << ((unit & kHasWideOffset) != 0 ? 8 : 0);
}

std::string read_base64(const Spec& spec) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  uint32_t bits = 0;
  int bit_count = 0;
  for (const char digit : strip_end(spec.string(), [](int32_t code) { return code == '='; })) {
    const size_t value = kDigits.find(digit);
    if (value == std::string_view::npos) {
      spec.reject("must be Base64");
    }
    bits = bits << 6 | value;
    bit_count += 6;
    if (bit_count >= 8) {
      bit_count -= 8;
      bytes += static_cast<char>(bits >> bit_count);
    }
  }
  return bytes;
}

uint32_t little_endian_at(std::string_view bytes, size_t offset) {
  uint32_t value = 0;
  for (size_t i = 4; i-- > 0;) {
    value = value << 8 | static_cast<unsigned char>(bytes[offset + i]);
  }
  return value;
}

}  // namespace

CharacterMap::CharacterMap(const Spec& spec) {
  const std::string bytes = spec.is_null() ? "" : read_base64(spec);
  if (bytes.empty()) {
    return;
  }
  if (bytes.size() < 4 || little_endian_at(bytes, 0) > bytes.size() - 4) {
    spec.reject("is cut short");
  }
  units_.resize(little_endian_at(bytes, 0) / 4);
  for (size_t i = 0; i < units_.size(); ++i) {
    units_[i] = little_endian_at(bytes, 4 + 4 * i);
  }
  replacements_ = bytes.substr(4 + 4 * units_.size());
  if (valid_prefix(replacements_) < replacements_.size()) {
    spec.reject("has replacements that are not UTF-8");
  }
}

std::optional<std::string_view> CharacterMap::replacement(std::string_view piece) const {
  // A place outside the array reads as a unit that matches nothing and leads nowhere.
  const auto unit_at = [&](size_t place) { return place < units_.size() ? units_[place] : ~0U; };
  size_t place = unit_offset(unit_at(0));
  for (const char byte : piece.substr(0, piece.find('\0'))) {
    const auto label = static_cast<unsigned char>(byte);
    place ^= label;
    const uint32_t unit = unit_at(place);
    if ((unit & (kIsValue | kLabel)) != label) {
      break;
    }
    place ^= unit_offset(unit);
    if ((unit & kHasLeaf) != 0) {
      const size_t start = unit_at(place) & ~kIsValue;
      if (start > replacements_.size() || !starts_character(replacements_[start])) {
        fail(ErrorCode::kInvalidFile, "the tokenizer's \"precompiled_charsmap\" is damaged");
      }
      return replacements_.c_str() + start;
    }
  }
  return std::nullopt;
}

std::string CharacterMap::apply(std::string_view text) const {
  std::string result;
  const auto append = [&](std::string_view piece) {
    result += piece;
    check_growth(text.size(), result.size());
  };
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view grapheme = rest.substr(0, first_grapheme(rest));
    rest.remove_prefix(grapheme.size());
    if (const std::optional<std::string_view> whole =
            grapheme.size() <= kLongestWholeGrapheme ? replacement(grapheme) : std::nullopt) {
      append(*whole);
      continue;
    }
    while (!grapheme.empty()) {
      const std::string_view character = grapheme.substr(0, first_character(grapheme).bytes);
      append(replacement(character).value_or(character));
      grapheme.remove_prefix(character.size());
    }
  }
  return result;
}

}  // namespace ferrule
