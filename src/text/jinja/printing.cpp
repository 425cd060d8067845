#include "text/jinja/printing.h"

#include <charconv>

#include "base/unicode.h"
#include "text/jinja/arguments.h"

namespace ferrule::jinja {
namespace {

std::string float_repr(double number) {
  const std::string shortest = text("{}", number);
  if (shortest.ends_with("nan")) {
    return "nan";
  }
  return shortest.find_first_of(".en") == std::string::npos ? shortest + ".0" : shortest;
}

/// Nothing for a character that stands for itself.
std::string python_escape(int32_t code, char quote) {
  switch (code) {
    case '\\': return "\\\\";
    case '\n': return "\\n";
    case '\r': return "\\r";
    case '\t': return "\\t";
    default: break;
  }
  if (code == quote) {
    return {'\\', quote};
  }
  const char kind = category_of(code)[0];
  if (code == ' ' || (kind != 'C' && kind != 'Z')) {
    return {};
  }
  if (code < 0x100) {
    return text("\\x{:02x}", code);
  }
  return code < 0x10000 ? text("\\u{:04x}", code) : text("\\U{:08x}", code);
}

void append_quoted(std::string& output, std::string_view string) {
  const auto has = [&](char mark) { return string.find(mark) != std::string_view::npos; };
  const std::string_view quote = has('\'') && !has('"') ? "\"" : "'";
  append(output, quote);
  while (!string.empty()) {
    const Character character = first_character(string);
    const std::string escape = python_escape(character.code, quote[0]);
    append(output, escape.empty() ? string.substr(0, character.bytes) : escape);
    string.remove_prefix(character.bytes);
  }
  append(output, quote);
}

void append_list_repr(std::string& output, const Value& list) {
  const bool is_tuple = list.list_kind() == ListKind::kTuple;
  append(output, is_tuple ? "(" : "[");
  for (const Value& item : list.list()) {
    append(output, &item == list.list().data() ? "" : ", ");
    append_repr(output, item);
  }
  append(output, !is_tuple ? "]" : list.list().size() == 1 ? ",)" : ")");
}

void append_dict_repr(std::string& output, const Dict& dict) {
  append(output, "{");
  for (const Dict::Entry& entry : dict.entries()) {
    append(output, &entry == dict.entries().data() ? "" : ", ");
    append_repr(output, entry.first);
    append(output, ": ");
    append_repr(output, entry.second);
  }
  append(output, "}");
}

const Value& field_value(std::string_view field, size_t& next, const Arguments& arguments) {
  for (const auto& [name, value] : arguments.named) {
    spend(1);
    if (name == field) {
      return value;
    }
  }
  size_t position = field.empty() ? next++ : 0;
  const char* end = field.data() + field.size();
  if (std::from_chars(field.data(), end, position).ptr != end) {
    refuse("the format field {{{}}} is not implemented, or has no value", field);
  }
  require(position < arguments.positional.size(), "the format has more fields than values");
  return arguments.positional[position];
}

}  // namespace

void append_repr(std::string& output, const Value& value) {
  if (value.is_string()) {
    append_quoted(output, value.string());
  } else if (value.is_bool()) {
    append(output, value.is_true() ? "True" : "False");
  } else if (value.is_number()) {
    append(output, value.is_float() ? float_repr(value.number()) : text("{}", value.integer()));
  } else if (value.is_none() || value.is_undefined()) {
    append(output, value.is_none() ? "None" : "Undefined");
  } else if (value.is_dict()) {
    append_dict_repr(output, value.dict());
  } else if (value.is_list() && value.list_kind() <= ListKind::kTuple) {
    append_list_repr(output, value);
  } else {
    refuse("printing this {} is not implemented", value.type_name());
  }
}

Value to_text(const Value& value) {
  if (value.is_string()) {
    return value;
  }
  std::string output;
  if (!value.is_undefined()) {
    append_repr(output, value);
  }
  return output;
}

Value to_markup(const Value& value) {
  if (value.is_markup()) {
    return value;
  }
  constexpr std::string_view kMarks = "&<>'\"";
  constexpr std::string_view kEntities[] = {"&amp;", "&lt;", "&gt;", "&#39;", "&#34;"};
  const Value plain = to_text(value);
  std::string escaped;
  for (const char& byte : plain.string()) {
    const size_t mark = kMarks.find(byte);
    append(escaped, mark < kMarks.size() ? kEntities[mark] : std::string_view(&byte, 1));
  }
  return Value::markup(std::move(escaped));
}

Value format_with_percent(std::string_view pattern, std::span<const Value> values) {
  std::string output;
  for (size_t mark = 0; (mark = pattern.find('%')) != std::string_view::npos;) {
    append(output, pattern.substr(0, mark));
    const std::string_view field = pattern.substr(mark, 2);
    pattern.remove_prefix(mark + field.size());
    if (field == "%%") {
      append(output, "%");
      continue;
    }
    require(!values.empty(), "the format has more fields than values");
    if (field == "%s") {
      append(output, to_text(values[0]).string());
    } else if (field == "%r" || field == "%d") {
      append_repr(output, field == "%d" ? Value(values[0].integer()) : values[0]);
    } else {
      refuse("the format field {} is not implemented", repair_utf8(field));
    }
    values = values.subspan(1);
  }
  require(values.empty(), "the format has fewer fields than values");
  append(output, pattern);
  return output;
}

Value format_with_braces(std::string_view pattern, const Arguments& arguments) {
  std::string output;
  size_t next = 0;
  for (size_t mark = 0; (mark = pattern.find_first_of("{}")) != std::string_view::npos;) {
    append(output, pattern.substr(0, mark));
    pattern.remove_prefix(mark);
    if (pattern.starts_with("{{") || pattern.starts_with("}}")) {
      append(output, pattern.substr(0, 1));
      pattern.remove_prefix(2);
      continue;
    }
    const size_t end = pattern.find('}');
    require(end != 0 && end != std::string_view::npos, "the format has a single {}", pattern[0]);
    append(output, to_text(field_value(pattern.substr(1, end - 1), next, arguments)).string());
    pattern.remove_prefix(end + 1);
  }
  append(output, pattern);
  return output;
}

}  // namespace ferrule::jinja
