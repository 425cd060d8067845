#include "cli/core/arguments.h"

#include <algorithm>
#include <cmath>

#include "cli/core/failure.h"
#include "cli/core/text.h"

namespace ferrule::cli {
namespace {

std::string_view without_brackets(std::string_view text) {
  text = trim(text);
  const bool enclosed = (text.starts_with('[') && text.ends_with(']')) ||
                        (text.starts_with('(') && text.ends_with(')'));
  return enclosed ? text.substr(1, text.size() - 2) : text;
}

}  // namespace

int64_t parse_integer(std::string_view text, int64_t least, int64_t most) {
  const std::optional<int64_t> value = to_integer(text);
  if (!value || *value < least || *value > most) {
    fail_usage("\"{}\" is not a whole number from {} to {}", text, least, most);
  }
  return *value;
}

double parse_real(std::string_view text) {
  const size_t slash = text.find('/');
  const std::optional<double> numerator = to_real(text.substr(0, slash));
  const std::optional<double> denominator =
      slash == std::string_view::npos ? 1.0 : to_real(text.substr(slash + 1));
  if (!numerator || !denominator || !std::isfinite(*numerator / *denominator)) {
    fail_usage("\"{}\" is not a number, such as 0.5 or 1/255", text);
  }
  return *numerator / *denominator;
}

std::vector<double> parse_reals(std::string_view text) {
  std::vector<double> values;
  for (const std::string_view part : split(without_brackets(text), ",")) {
    values.push_back(parse_real(part));
  }
  return values;
}

std::vector<int64_t> parse_sizes(std::string_view text) {
  std::vector<int64_t> sizes;
  if (text == "[]") {
    return sizes;
  }
  for (const std::string_view part : split(without_brackets(text), "xX,")) {
    const std::optional<int64_t> size = to_integer(part);
    if (!size || *size < 0) {
      fail_usage("\"{}\" is not a list of sizes, such as 1x128", text);
    }
    sizes.push_back(*size);
  }
  return sizes;
}

std::string parse_choice(std::string_view text, const std::vector<std::string>& choices) {
  std::string choice = lower_case(text);
  if (std::find(choices.begin(), choices.end(), choice) == choices.end()) {
    fail_usage("\"{}\" is not one of: {}", text, join(choices, ", "));
  }
  return choice;
}

Taker set_flag(bool& target) {
  return [&target](const std::string&) { target = true; };
}

Taker set_text(std::string& target) {
  return [&target](const std::string& value) {
    if (value.empty()) {
      fail_usage("the value is empty");
    }
    target = value;
  };
}

Taker append_text(std::vector<std::string>& target) {
  return [&target](const std::string& value) { set_text(target.emplace_back())(value); };
}

Taker set_integer(int64_t& target, int64_t least, int64_t most) {
  return [=, &target](const std::string& value) { target = parse_integer(value, least, most); };
}

Taker set_amount(double& target) {
  return [&target](const std::string& text) {
    target = parse_real(text);
    if (target < 0) {
      fail_usage("\"{}\" is negative", text);
    }
  };
}

}  // namespace ferrule::cli
