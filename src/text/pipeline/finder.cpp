#include "text/pipeline/finder.h"

#include <utility>

#include "base/regex.h"

namespace ferrule {
namespace {

constexpr size_t kMostGrowth = 64;
constexpr size_t kFreeGrowth = 1024;

}  // namespace

Finder character_finder(CharacterTest test) {
  return [test = std::move(test)](std::string_view text, OnMatch on_match) {
    for (size_t start = 0; start < text.size();) {
      const Character character = first_character(text.substr(start));
      if (test(character.code)) {
        on_match(start, start + character.bytes);
      }
      start += character.bytes;
    }
  };
}

Finder string_finder(std::string string) {
  if (string.empty()) {
    return regex_finder("");
  }
  return [string = std::move(string)](std::string_view text, OnMatch on_match) {
    for (size_t start = text.find(string); start != std::string_view::npos;
         start = text.find(string, start + string.size())) {
      on_match(start, start + string.size());
    }
  };
}

Finder regex_finder(std::string pattern) {
  return [regex = Regex(std::move(pattern), Regex::Dialect::kOniguruma)](std::string_view text,
                                                                         OnMatch on_match) {
    Regex::Search search(regex, text);
    size_t last_end = std::string_view::npos;
    for (size_t start = 0; start <= text.size() && !text.empty();) {
      const std::optional<std::string_view> match = search.next(start);
      if (!match) {
        return;
      }
      const auto begin = static_cast<size_t>(match->data() - text.data());
      if (match->empty() && begin == last_end) {  // No empty match follows on another match.
        start += start < text.size() ? first_character(text.substr(start)).bytes : 1;
        continue;
      }
      start = last_end = begin + match->size();
      on_match(begin, last_end);
    }
  };
}

Finder read_finder(const Spec& spec) {
  return spec["Regex"].is_null() ? string_finder(spec["String"].string())
                                 : regex_finder(spec["Regex"].string());
}

std::string replace_matches(std::string_view text, const Finder& finder,
                            std::string_view replacement) {
  std::string result;
  size_t done = 0;
  finder(text, [&](size_t begin, size_t end) {
    result.append(text.substr(done, begin - done)).append(replacement);
    check_growth(text.size(), result.size());
    done = end;
  });
  return result.append(text.substr(done));
}

void check_growth(size_t original, size_t size) {
  if (size > kMostGrowth * original + kFreeGrowth) {
    refuse("the tokenizer makes a text over {} times as long, which is the limit", kMostGrowth);
  }
}

}  // namespace ferrule
