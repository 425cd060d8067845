// The filters on single values. Those on lists are in list_filters.cpp.

#include <charconv>
#include <cmath>

#include "base/unicode.h"
#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/json.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"

namespace ferrule::jinja {
namespace {

Value default_filter(const Value& subject, const Arguments& arguments) {
  const auto given = arguments.match({{"default_value", "boolean"}});
  const bool replaces_false = given[1].value_or(false).is_true();
  return subject.is_undefined() || (replaces_false && !subject.is_true()) ? given[0].value_or("")
                                                                          : subject;
}

Value string_filter(const Value& subject, const Arguments& arguments) {
  arguments.require_none();
  return to_text(subject);
}

Value safe_filter(const Value& subject, const Arguments& arguments) {
  return Value::markup(string_filter(subject, arguments).string());
}

Value escape_filter(const Value& subject, const Arguments& arguments) {
  return to_markup(string_filter(subject, arguments));
}

Value length_filter(const Value& subject, const Arguments& arguments) {
  arguments.require_none();
  return length_of(subject);
}

Value indent_filter(const Value& subject, const Arguments& arguments) {
  const auto [width, first, blank] = arguments.bind("width", "first", "blank");
  const std::string margin = indentation(or_else(width, int64_t{4}));
  const Value lines = call_method(subject.string() + "\n", "splitlines");
  std::string result;
  for (const Value& line : lines.list()) {
    const bool is_first = &line == lines.list().data();
    append(result, is_first ? "" : "\n");
    if (is_first ? first.is_true() : line.is_true() || blank.is_true()) {
      append(result, margin);
    }
    append(result, line.string());
  }
  return result;
}

/// Unlike the method, this starts a word only after a space, a hyphen or an opening bracket.
Value title_filter(const Value& subject, const Arguments& arguments) {
  arguments.require_none();
  const Value characters = items_of(to_text(subject));
  std::string result;
  bool starts_word = true;
  for (const Value& character : characters.list()) {
    append(result, (starts_word ? to_upper : to_lower)(character.string()));
    starts_word = is_space(first_character(character.string()).code) ||
                  character.string().find_first_of("-({[<") == 0;
  }
  return result;
}

/// The number that a string spells, or else the value itself.
Value as_number(const Value& value) {
  value.require_defined();
  if (!value.is_string()) {
    return value;
  }
  const Value stripped = call_method(value, "strip");
  std::string_view digits = stripped.string();
  digits.remove_prefix(digits.starts_with('+') ? 1 : 0);
  const auto read_into = [&](auto& number) {
    const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), number);
    return result.ec == std::errc() && result.ptr == digits.data() + digits.size();
  };
  int64_t integer = 0;
  double real = 0;
  return read_into(integer) ? Value(integer) : read_into(real) ? Value(real) : value;
}

Value int_filter(const Value& subject, const Arguments& arguments) {
  Value fallback = arguments.match({{"default"}})[0].value_or(int64_t{0});
  const Value number = as_number(subject);
  if (number.is_integer()) {
    return number.integer();
  }
  if (!number.is_float() || !std::isfinite(number.number())) {
    return fallback;
  }
  if (std::abs(number.number()) >= 0x1p63) {
    refuse("{} is past the limit of 64 bits", number.number());
  }
  return static_cast<int64_t>(number.number());
}

Value float_filter(const Value& subject, const Arguments& arguments) {
  const Value number = as_number(subject);
  return number.is_number() ? number.number() : arguments.match({{"default"}})[0].value_or(0.0);
}

Value abs_filter(const Value& subject, const Arguments& arguments) {
  arguments.require_none();
  return calculate("*", subject, int64_t{std::signbit(subject.number()) ? -1 : 1});
}

Value round_filter(const Value& subject, const Arguments& arguments) {
  const auto [precision, method_given] = arguments.bind("precision", "method");
  const int64_t digits = or_else(precision, int64_t{0}).integer();
  const std::string method = or_else(method_given, "common").string();
  if (digits < 0 || digits > 20) {
    refuse("rounding to {} digits is not implemented", digits);
  }
  if (method == "common") {
    return subject.is_integer() ? subject.integer()
                                : as_number(text("{:#.{}f}", subject.number(), digits));
  }
  require(method == "ceil" || method == "floor", "the method must be common, ceil or floor");
  const double scale = std::pow(10.0, digits);
  const double scaled = subject.number() * scale;
  return (method == "ceil" ? std::ceil(scaled) : std::floor(scaled)) / scale;
}

Value format_filter(const Value& subject, const Arguments& arguments) {
  if (!arguments.named.empty()) {
    refuse("the filter \"format\" is not implemented for named values");
  }
  return format_with_percent(to_text(subject).string(), arguments.positional);
}

Value items_filter(const Value& subject, const Arguments& arguments) {
  if (!subject.is_undefined() && !subject.is_dict()) {
    subject.reject("a dict");
  }
  const Value pairs = call_method(subject.is_dict() ? subject : Dict(), "items", arguments);
  return {{pairs.list().begin(), pairs.list().end()}, ListKind::kIterator};
}

Value replace_filter(const Value& subject, const Arguments& arguments) {
  const auto [old, replacement, count] = arguments.bind("old", "new", "count");
  return call_method(to_text(subject), "replace", {{to_text(old), to_text(replacement), count}});
}

constexpr Builtin kValueFilters[] = {
    {"abs", abs_filter},         {"count", length_filter},  {"d", default_filter},
    {"default", default_filter}, {"e", escape_filter},      {"escape", escape_filter},
    {"float", float_filter},     {"format", format_filter}, {"indent", indent_filter},
    {"int", int_filter},         {"items", items_filter},   {"length", length_filter},
    {"replace", replace_filter}, {"round", round_filter},   {"safe", safe_filter},
    {"string", string_filter},   {"title", title_filter},   {"tojson", to_json},
};

}  // namespace

Value apply_filter(std::string_view name, const Value& subject, const Arguments& arguments) {
  const Nesting nesting;  // The filter `map` applies others, itself among them.
  spend(1 + arguments.positional.size());
  if (name == "trim" || name == "lower" || name == "upper" || name == "capitalize") {
    return call_method(to_text(subject), name == "trim" ? "strip" : name, arguments);
  }
  const Builtin* filter = find_builtin(kValueFilters, name);
  filter = filter != nullptr ? filter : find_list_filter(name);
  if (filter == nullptr) {
    refuse("the filter \"{}\" is not implemented", name);
  }
  return filter->apply(subject, arguments);
}

}  // namespace ferrule::jinja
