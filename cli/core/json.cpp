#include "cli/core/json.h"

#include <nlohmann/json.hpp>
#include <set>
#include <vector>

#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/core/text.h"
#include "cli/core/unicode.h"

namespace ferrule::cli {
namespace {

/// Bounds the recursion of whatever walks the result.
constexpr int kDeepest = 64;

/// The length of the string or comment that the text begins with, or else 1.
size_t token_length(std::string_view text) {
  size_t last = 0;
  if (text.starts_with('"')) {
    for (last = 1; last < text.size() && text[last] != '"';) {
      last += text[last] == '\\' ? 2 : 1;
    }
  } else if (text.starts_with("//")) {
    last = text.find('\n');
  } else if (text.starts_with("/*")) {
    last = text.find("*/");
  }
  return std::min(last, text.size() - 1) + 1;
}

bool starts_with_trailing_comma(std::string_view text) {
  const size_t next = text.starts_with(',') ? text.find_first_not_of(" \t\r\n", 1) : text.size();
  return next < text.size() && (text[next] == ']' || text[next] == '}');
}

/// Rewrites what the parser would refuse, keeping each line's number.
std::string standardise(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    if (starts_with_trailing_comma(text)) {
      result += ' ';
      text.remove_prefix(1);
    }
    size_t length = token_length(text);
    std::string_view quote;
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (text.starts_with(word)) {
        length = word.size();
        quote = "\"";
      }
    }
    result.append(quote).append(text.substr(0, length)).append(quote);
    text.remove_prefix(length);
  }
  return result;
}

Json parse_checked(const std::string& text) {
  using Event = Json::parse_event_t;
  std::vector<std::set<std::string>> keys;
  const auto check = [&](int depth, Event event, const Json& parsed) {
    if (depth > kDeepest) {
      fail("the JSON is nested more than {} deep", kDeepest);
    }
    if (event == Event::object_start) {
      keys.emplace_back();
    } else if (event == Event::object_end) {
      keys.pop_back();
    } else if (event == Event::key && !keys.back().insert(parsed.get<std::string>()).second) {
      fail("the key {} appears twice", excerpt(parsed));
    }
    return true;
  };
  return Json::parse(text, check, true, true);
}

}  // namespace

Json parse_json(std::string_view text) {
  constexpr size_t kLongestReason = 240;
  if (trim(text).empty()) {
    fail("it is empty");
  }
  try {
    return parse_checked(standardise(text));
  } catch (const Json::exception& error) {
    // The message begins with the exception's own name, and may quote the rest of the file.
    const std::string_view message = error.what();
    fail("not valid JSON: {}", message.substr(message.find("] ") + 2, kLongestReason));
  }
}

Json parse_library_json(std::string_view text) {
  return Json::parse(repair_utf8(text));
}

std::string format_json(const Json& json) {
  return json.dump(-1, ' ', true, Json::error_handler_t::replace);
}

void print_json(const Json& json) {
  print(format_json(json) + '\n');
}

std::string excerpt(const Json& json) {
  constexpr size_t kLongest = 40;
  const std::string text = format_json(json);
  return text.size() <= kLongest ? text : text.substr(0, kLongest) + "...";
}

}  // namespace ferrule::cli
