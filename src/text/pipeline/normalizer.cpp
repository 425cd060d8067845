#include "text/pipeline/normalizer.h"

#include <algorithm>
#include <utility>

#include "base/unicode.h"
#include "text/pipeline/byte_alphabet.h"
#include "text/pipeline/character_map.h"
#include "text/pipeline/finder.h"

namespace ferrule {
namespace {

using NormalizerSteps = std::vector<Normalizer::Step>;
using CodeRanges = std::initializer_list<std::pair<int32_t, int32_t>>;

bool is_in(int32_t code, CodeRanges ranges) {
  return std::any_of(ranges.begin(), ranges.end(),
                     [code](auto range) { return code >= range.first && code <= range.second; });
}

Normalizer::Step replacing(Finder finder, std::string replacement) {
  return [finder = std::move(finder), replacement = std::move(replacement)](std::string_view text) {
    return replace_matches(text, finder, replacement);
  };
}

Normalizer::Step removing(CharacterTest test) {
  return replacing(character_finder(std::move(test)), "");
}

Normalizer::Step normalizing_to(NormalForm form) {
  return [form](std::string_view text) { return normal_form(text, form); };
}

void add_lowercase(NormalizerSteps& steps) {
  // The dotted capital I is the one letter whose lower case is two characters.
  steps.push_back(replacing(string_finder("\u0130"), "i\u0307"));
  steps.emplace_back(to_lower);
}

/// What BERT counts as Chinese.
bool is_ideograph(int32_t code) {
  return is_in(code, {{0x3400, 0x4DBF},
                      {0x4E00, 0x9FFF},
                      {0xF900, 0xFAFF},
                      {0x20000, 0x2A6DF},
                      {0x2A700, 0x2B81F},
                      {0x2B920, 0x2CEAF},
                      {0x2F800, 0x2FA1F}});
}

std::string set_ideographs_apart(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const Character character = first_character(text);
    const std::string_view margin = is_ideograph(character.code) ? " " : "";
    result.append(margin).append(text.substr(0, character.bytes)).append(margin);
    text.remove_prefix(character.bytes);
  }
  return result;
}

void add_bert(const Spec& spec, NormalizerSteps& steps) {
  if (spec["clean_text"].flag(true)) {
    steps.push_back(removing([](int32_t code) {
      const std::string_view category = category_of(code);
      const bool is_control = category == "Cc" || category == "Cf" || category == "Co";
      return code == 0xFFFD || (is_control && code != '\t' && code != '\n' && code != '\r');
    }));
    steps.push_back(replacing(character_finder(is_white_space), " "));
  }
  if (spec["handle_chinese_chars"].flag(true)) {
    steps.emplace_back(set_ideographs_apart);
  }
  const bool lowers = spec["lowercase"].flag(true);
  if (spec["strip_accents"].flag(lowers)) {
    steps.push_back(normalizing_to(NormalForm::kNfd));
    steps.push_back(removing([](int32_t code) { return category_of(code) == "Mn"; }));
  }
  if (lowers) {
    add_lowercase(steps);
  }
}

/// SentencePiece's clean-up for machine translation.
void add_nmt(NormalizerSteps& steps) {
  steps.push_back(removing([](int32_t code) {
    return is_in(code, {{0x01, 0x08}, {0x0E, 0x1F}}) || code == 0x0B || code == 0x7F ||
           code == 0x8F || code == 0x9F;
  }));
  const auto is_gap = [](int32_t code) {
    return is_in(code, {{'\t', '\r'}, {0x200B, 0x200F}, {0x2028, 0x2029}}) || code == 0x1680 ||
           code == 0x2581 || code == 0xFEFF || code == 0xFFFD;
  };
  steps.push_back(replacing(character_finder(is_gap), " "));
}

Normalizer::Step stripping(bool start, bool end) {
  return [start, end](std::string_view text) {
    text = start ? strip_start(text, is_white_space) : text;
    return std::string(end ? strip_end(text, is_white_space) : text);
  };
}

void add_normalizer_step(const Spec& spec, NormalizerSteps& steps) {
  const std::string type = spec["type"].string();
  if (type == "NFC" || type == "NFD") {
    steps.push_back(normalizing_to(type == "NFC" ? NormalForm::kNfc : NormalForm::kNfd));
  } else if (type == "NFKC" || type == "NFKD") {
    steps.push_back(normalizing_to(type == "NFKC" ? NormalForm::kNfkc : NormalForm::kNfkd));
  } else if (type == "Lowercase") {
    add_lowercase(steps);
  } else if (type == "BertNormalizer") {
    add_bert(spec, steps);
  } else if (type == "Nmt") {
    add_nmt(steps);
  } else if (type == "StripAccents") {
    steps.push_back(removing([](int32_t code) { return category_of(code)[0] == 'M'; }));
  } else if (type == "Strip") {
    steps.push_back(stripping(spec["strip_left"].flag(true), spec["strip_right"].flag(true)));
  } else if (type == "Replace") {
    steps.push_back(replacing(read_finder(spec["pattern"]), spec["content"].string()));
  } else if (type == "Prepend") {
    steps.emplace_back([prefix = spec["prepend"].string()](std::string_view text) {
      return text.empty() ? std::string() : std::string(prefix).append(text);
    });
  } else if (type == "ByteLevel") {
    steps.emplace_back(to_byte_alphabet);
  } else if (type == "Precompiled") {
    steps.emplace_back([map = CharacterMap(spec["precompiled_charsmap"])](std::string_view text) {
      return map.apply(text);
    });
  } else {
    spec.refuse_type();
  }
}

}  // namespace

Normalizer::Normalizer(const Spec& spec) {
  for (const Spec& step : spec.steps("normalizers")) {
    add_normalizer_step(step, steps_);
  }
}

std::string Normalizer::apply(std::string_view text) const {
  std::string result(text);
  for (const Step& step : steps_) {
    result = step(result);
    check_growth(text.size(), result.size());
  }
  return result;
}

}  // namespace ferrule
