#include <algorithm>

#include "base/ascii.h"
#include "base/unicode.h"
#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"

namespace ferrule::jinja {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

/// The subject's text, for a method that looks at each character, which costs more than a copy.
std::string_view characters_of(const Value& subject) {
  const std::string& text = subject.string();
  spend(text.size() / 4);
  return text;
}

Value reversed_text(const Value& text) {
  return slice_of(text, None(), None(), int64_t{-1});
}

template <bool at_start, bool at_end>
Value strip_method(const Value& subject, const Arguments& arguments) {
  const Value chosen = arguments.bind("chars")[0];
  const auto is_stripped = [&](int32_t code) {
    if (chosen.is_none()) {
      spend(1);
      return is_space(code);
    }
    std::string character;
    append_character(character, code);
    return find_text(chosen.string(), character) != kNowhere;
  };
  std::string_view text = subject.string();
  text = at_start ? strip_start(text, is_stripped) : text;
  return at_end ? strip_end(text, is_stripped) : text;
}

/// A negative `most` is no limit on the number of cuts.
std::vector<Value> split_at(std::string_view text, std::string_view separator, int64_t most) {
  require(!separator.empty(), "the separator is empty");
  std::vector<Value> parts;
  for (size_t found = 0;
       std::ssize(parts) != most && (found = find_text(text, separator)) != kNowhere;) {
    parts.emplace_back(text.substr(0, found));
    text.remove_prefix(found + separator.size());
  }
  parts.emplace_back(text);
  return parts;
}

std::vector<Value> split_at_spaces(std::string_view text, int64_t most) {
  std::vector<Value> parts;
  for (text = strip_start(text, is_space); !text.empty(); text = strip_start(text, is_space)) {
    const bool is_last = std::ssize(parts) == most;
    const std::string_view rest =
        strip_start(text, [is_last](int32_t code) { return is_last || !is_space(code); });
    parts.emplace_back(text.substr(0, text.size() - rest.size()));
    text = rest;
  }
  return parts;
}

Value split_method(const Value& subject, const Arguments& arguments) {
  const auto [separator, limit] = arguments.bind("sep", "maxsplit");
  const int64_t most = or_else(limit, int64_t{-1}).integer();
  return separator.is_none() ? split_at_spaces(characters_of(subject), most)
                             : split_at(subject.string(), separator.string(), most);
}

Value rsplit_method(const Value& subject, const Arguments& arguments) {
  const auto [separator, limit] = arguments.bind("sep", "maxsplit");
  const Value mirrored =
      split_method(reversed_text(subject),
                   {{separator.is_none() ? separator : reversed_text(separator), limit}});
  std::vector<Value> parts(mirrored.list().size());
  std::transform(mirrored.list().rbegin(), mirrored.list().rend(), parts.begin(), reversed_text);
  return parts;
}

Value splitlines_method(const Value& subject, const Arguments& arguments) {
  const bool keeps_ends = arguments.bind("keepends")[0].is_true();
  const auto is_in_line = [](int32_t code) {
    return (code < '\n' || code > '\r') && (code < 0x1C || code > 0x1E) && code != 0x85 &&
           code != 0x2028 && code != 0x2029;
  };
  std::vector<Value> lines;
  for (std::string_view text = characters_of(subject); !text.empty();) {
    const std::string_view rest = strip_start(text, is_in_line);
    const size_t size = text.size() - rest.size();
    const size_t end = rest.empty()               ? 0
                       : rest.starts_with("\r\n") ? 2
                                                  : first_character(rest).bytes;
    lines.emplace_back(text.substr(0, keeps_ends ? size + end : size));
    text.remove_prefix(size + end);
  }
  return lines;
}

template <bool from_end>
Value partition_method(const Value& subject, const Arguments& arguments) {
  const Value separator = arguments.bind("sep")[0].string();
  const Value parts = (from_end ? rsplit_method : split_method)(subject, {{separator, int64_t{1}}});
  if (parts.list().size() == 2) {
    return {{parts.list()[0], separator, parts.list()[1]}, ListKind::kTuple};
  }
  return {{from_end ? "" : subject, "", from_end ? subject : ""}, ListKind::kTuple};
}

Value join_method(const Value& subject, const Arguments& arguments) {
  const Value items = items_of(arguments.bind("iterable")[0]);
  std::string joined;
  for (const Value& item : items.list()) {
    if (&item != items.list().data()) {
      append(joined, subject.string());
    }
    append(joined, item.string());
  }
  return joined;
}

Value replace_method(const Value& subject, const Arguments& arguments) {
  const auto [old, replacement, count] = arguments.bind("old", "new", "count");
  if (old.string().empty()) {
    refuse("replacing the empty string is not implemented");
  }
  return join_method(replacement, {{split_method(subject, {{old, count}})}});
}

template <bool at_end>
Value affix_method(const Value& subject, const Arguments& arguments) {
  const Value given = arguments.bind("affix")[0];
  const std::span<const Value> affixes = given.is_list() ? given.list() : std::span(&given, 1);
  const std::string& text = subject.string();
  return std::any_of(affixes.begin(), affixes.end(), [&](const Value& affix) {
    return at_end ? text.ends_with(affix.string()) : text.starts_with(affix.string());
  });
}

template <bool at_end>
Value remove_affix_method(const Value& subject, const Arguments& arguments) {
  const size_t size = arguments.bind("affix")[0].string().size();
  const std::string& text = subject.string();
  return affix_method<at_end>(subject, arguments).is_true()
             ? Value(text.substr(at_end ? 0 : size, text.size() - size))
             : subject;
}

Value find_text_method(const Value& subject, const Arguments& arguments) {
  const Value wanted = arguments.bind("sub")[0];
  const size_t found = find_text(subject.string(), wanted.string());
  return found == kNowhere ? -1 : length_of(subject.string().substr(0, found));
}

Value rfind_method(const Value& subject, const Arguments& arguments) {
  const Value wanted = arguments.bind("sub")[0];
  const int64_t found =
      find_text_method(reversed_text(subject), {{reversed_text(wanted)}}).integer();
  return found < 0 ? found : length_of(subject) - length_of(wanted) - found;
}

Value count_text_method(const Value& subject, const Arguments& arguments) {
  const Value wanted = arguments.bind("sub")[0];
  return wanted.string().empty() ? length_of(subject) + 1
                                 : length_of(split_method(subject, {{wanted}})) - 1;
}

bool is_cased(int32_t code) {
  const std::string_view category = category_of(code);
  return category == "Lu" || category == "Ll" || category == "Lt";
}

Value title_method(const Value& subject, const Arguments& arguments) {
  arguments.require_none();
  std::string result;
  bool is_in_word = false;
  for (std::string_view rest = characters_of(subject); !rest.empty();) {
    const auto [code, size] = first_character(rest);
    append(result, (is_in_word ? to_lower : to_upper)(rest.substr(0, size)));
    is_in_word = is_cased(code);
    rest.remove_prefix(size);
  }
  return result;
}

std::string capitalized(std::string_view text) {
  const size_t first = text.empty() ? 0 : first_character(text).bytes;
  return to_upper(text.substr(0, first)) + to_lower(text.substr(first));
}

template <std::string (*change)(std::string_view)>
Value case_method(const Value& subject, const Arguments& arguments) {
  arguments.require_none();
  return change(characters_of(subject));
}

/// Whether the text has letters that have a case, and `change` leaves them all as they are.
template <std::string (*change)(std::string_view)>
Value is_case_method(const Value& subject, const Arguments& arguments) {
  return equal(case_method<change>(subject, arguments), subject) &&
         !strip_start(subject.string(), [](int32_t code) { return !is_cased(code); }).empty();
}

bool is_letter(int32_t code) {
  return category_of(code)[0] == 'L';
}

bool is_digit(int32_t code) {
  return category_of(code) == "Nd";
}

bool is_letter_or_number(int32_t code) {
  return is_letter(code) || category_of(code)[0] == 'N';
}

template <bool (*test)(int32_t)>
Value is_all_method(const Value& subject, const Arguments& arguments) {
  arguments.require_none();
  return subject.is_true() && strip_start(characters_of(subject), test).empty();
}

Value format_method(const Value& subject, const Arguments& arguments) {
  return format_with_braces(subject.string(), arguments);
}

constexpr Builtin kStringMethods[] = {
    {"capitalize", case_method<capitalized>},
    {"count", count_text_method},
    {"endswith", affix_method<true>},
    {"find", find_text_method},
    {"format", format_method},
    {"isalnum", is_all_method<is_letter_or_number>},
    {"isalpha", is_all_method<is_letter>},
    {"isdigit", is_all_method<is_digit>},
    {"islower", is_case_method<to_lower>},
    {"isspace", is_all_method<is_space>},
    {"isupper", is_case_method<to_upper>},
    {"join", join_method},
    {"lower", case_method<to_lower>},
    {"lstrip", strip_method<true, false>},
    {"partition", partition_method<false>},
    {"removeprefix", remove_affix_method<false>},
    {"removesuffix", remove_affix_method<true>},
    {"replace", replace_method},
    {"rfind", rfind_method},
    {"rpartition", partition_method<true>},
    {"rsplit", rsplit_method},
    {"rstrip", strip_method<false, true>},
    {"split", split_method},
    {"splitlines", splitlines_method},
    {"startswith", affix_method<false>},
    {"strip", strip_method<true, true>},
    {"title", title_method},
    {"upper", case_method<to_upper>},
};

}  // namespace

const Builtin* find_string_method(std::string_view name) {
  return find_builtin(kStringMethods, name);
}

}  // namespace ferrule::jinja
