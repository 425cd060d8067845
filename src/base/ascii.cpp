#include "base/ascii.h"

#include <cstring>

#include "base/error.h"

namespace ferrule {

std::string lower_case(std::string_view text) {
  std::string result(text);
  std::ranges::transform(result, result.begin(), lower_letter);
  return result;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find_first_of(separators, begin), text.size());
    pieces.push_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return pieces;
}

size_t find_text(std::string_view text, std::string_view wanted) {
  if (wanted.empty() || text.empty()) {
    return text.find(wanted);
  }
  const void* found = memmem(text.data(), text.size(), wanted.data(), wanted.size());
  return found != nullptr ? static_cast<const char*>(found) - text.data() : std::string_view::npos;
}

bool parse_switch(std::string_view option, std::string_view value) {
  const std::string word = lower_case(trimmed(value));
  const bool is_on = word == "1" || word == "true" || word == "yes" || word == "on";
  require(is_on || word == "0" || word == "false" || word == "no" || word == "off",
          "{}: \"{}\" is neither true nor false", option, value);
  return is_on;
}

}  // namespace ferrule
