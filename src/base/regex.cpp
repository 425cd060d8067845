#include "base/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "base/error.h"
#include "base/unicode.h"

namespace ferrule {
namespace {

constexpr uint32_t kMostSteps = 10'000'000;
constexpr uint32_t kMostHeapKibibytes = 256 * 1024;

/// A search follows all ways through the pattern at once, in this much room.
constexpr size_t kFirstStateRoom = 256;
constexpr size_t kMostStateRoom = 4096;

std::string describe(int error) {
  std::array<PCRE2_UCHAR, 256> message{};
  pcre2_get_error_message(error, message.data(), message.size());
  return reinterpret_cast<const char*>(message.data());
}

/// PCRE2 takes no null pointer, even for empty text.
PCRE2_SPTR units(std::string_view text) {
  return reinterpret_cast<PCRE2_SPTR>(text.data() != nullptr ? text.data() : "");
}

template <typename T>
std::shared_ptr<T> owned(T* object, void (*release)(T*)) {
  if (object == nullptr) {
    throw std::bad_alloc();
  }
  return {object, release};
}

std::shared_ptr<pcre2_match_data> new_match() {
  return owned(pcre2_match_data_create(1, nullptr), pcre2_match_data_free);
}

/// Spells out `\s` and `\w`, which take other characters in PCRE2 than in Oniguruma.
std::string spell_out_classes(std::string_view pattern) {
  std::string result;
  bool in_class = false;
  for (size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '\\' || i + 1 == pattern.size()) {
      in_class = pattern[i] == '[' || (in_class && pattern[i] != ']');
      result += pattern[i];
      continue;
    }
    const char letter = pattern[++i];
    const std::string_view members =
        letter == 's' || letter == 'S' ? R"(\t-\r\p{Z}\x{85})" : R"(\p{L}\p{M}\p{Nd}\p{Nl}\p{Pc})";
    if (letter == 's' || letter == 'w') {
      result += in_class ? std::string(members) : text("[{}]", members);
    } else if ((letter == 'S' || letter == 'W') && !in_class) {
      result += text("[^{}]", members);
    } else {
      result += {'\\', letter};
    }
  }
  return result;
}

}  // namespace

Regex::Regex(std::string pattern, Dialect dialect)
    : pattern_(std::move(pattern)),
      dialect_(dialect),
      limits_(owned(pcre2_match_context_create(nullptr), pcre2_match_context_free)) {
  int error = 0;
  PCRE2_SIZE offset = 0;
  const bool is_re2 = dialect == Dialect::kRe2;
  const std::string source = is_re2 ? pattern_ : spell_out_classes(pattern_);
  const uint32_t options = is_re2 ? PCRE2_DOLLAR_ENDONLY : PCRE2_UCP | PCRE2_MULTILINE;
  pcre2_code* code =
      pcre2_compile(units(source), source.size(), options | PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C,
                    &error, &offset, nullptr);
  if (code == nullptr) {
    fail(ErrorCode::kInvalidArgument, "the pattern \"{}\" is not valid at byte {}: {}", pattern_,
         offset, describe(error));
  }
  code_ = owned(code, pcre2_code_free);
  if (!is_re2) {
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);  // Where this fails, the pattern is interpreted.
  }
  pcre2_set_match_limit(limits_.get(), kMostSteps);
  pcre2_set_heap_limit(limits_.get(), kMostHeapKibibytes);
}

bool Regex::matches_whole(std::string_view text) const {
  return found(pcre2_match(code_.get(), units(text), text.size(), 0,
                           PCRE2_ANCHORED | PCRE2_ENDANCHORED, new_match().get(), limits_.get()));
}

bool Regex::found(int result) const {
  if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
    fail(ErrorCode::kInvalidArgument, "cannot match the pattern \"{}\": {}", pattern_,
         describe(result));
  }
  return result >= 0;
}

Regex::Search::Search(const Regex& regex, std::string_view text)
    : regex_(regex), text_(text), match_(new_match()) {
  count_characters(text);  // Checks the encoding once. PCRE2 would for every match.
}

int Regex::Search::find_longest(size_t start) {
  states_.resize(std::max(states_.size(), kFirstStateRoom));
  const auto search = [&] {
    return pcre2_dfa_match(regex_.code_.get(), units(text_), text_.size(), start,
                           PCRE2_NO_UTF_CHECK, match_.get(), regex_.limits_.get(), states_.data(),
                           states_.size());
  };
  int result = search();
  while (result == PCRE2_ERROR_DFA_WSSIZE && states_.size() < kMostStateRoom) {
    states_.resize(4 * states_.size());
    result = search();
  }
  return result;
}

int Regex::Search::find_first(size_t start) {
  const auto search = [&](uint32_t options) {
    return pcre2_match(regex_.code_.get(), units(text_), text_.size(), start,
                       options | PCRE2_NO_UTF_CHECK, match_.get(), regex_.limits_.get());
  };
  const int result = search(0);
  return result == PCRE2_ERROR_JIT_STACKLIMIT ? search(PCRE2_NO_JIT) : result;
}

std::optional<std::string_view> Regex::Search::next(size_t start) {
  if (!regex_.found(regex_.dialect_ == Dialect::kRe2 ? find_longest(start) : find_first(start))) {
    return std::nullopt;
  }
  const PCRE2_SIZE* bounds = pcre2_get_ovector_pointer(match_.get());
  return text_.substr(bounds[0], bounds[1] - bounds[0]);
}

}  // namespace ferrule
