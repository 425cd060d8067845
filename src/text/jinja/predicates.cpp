// What Jinja calls tests: `value is name`.

#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"

namespace ferrule::jinja {
namespace {

struct Property {
  std::string_view name;
  bool (*holds)(const Value&);
};

bool is_iterable(const Value& value) {
  return value.is_string() || value.is_list() || value.is_dict() || value.is_undefined();
}

bool leaves_remainder(const Value& value, const Value& divisor, int64_t remainder) {
  return equal(calculate("%", value, divisor), remainder);
}

constexpr Property kProperties[] = {
    {"boolean", [](const Value& v) { return v.is_bool(); }},
    {"callable",
     [](const Value& v) { return v.object() ? v.object()->is_callable() : v.is_undefined(); }},
    {"defined", [](const Value& v) { return !v.is_undefined(); }},
    {"even", [](const Value& v) { return leaves_remainder(v, int64_t{2}, 0); }},
    {"false", [](const Value& v) { return v.is_bool() && !v.is_true(); }},
    {"float", [](const Value& v) { return v.is_float(); }},
    {"integer", [](const Value& v) { return v.is_integer() && !v.is_bool(); }},
    {"iterable", is_iterable},
    {"lower", [](const Value& v) { return call_method(to_text(v), "islower").is_true(); }},
    {"mapping", [](const Value& v) { return v.is_dict(); }},
    {"none", [](const Value& v) { return v.is_none(); }},
    {"number", [](const Value& v) { return v.is_number(); }},
    {"odd", [](const Value& v) { return leaves_remainder(v, int64_t{2}, 1); }},
    {"sequence",
     [](const Value& v) {
       return v.is_list() ? v.list_kind() <= ListKind::kTuple : is_iterable(v);
     }},
    {"string", [](const Value& v) { return v.is_string(); }},
    {"true", [](const Value& v) { return v.is_bool() && v.is_true(); }},
    {"undefined", [](const Value& v) { return v.is_undefined(); }},
    {"upper", [](const Value& v) { return call_method(to_text(v), "isupper").is_true(); }},
};

/// Each of these tests goes by its name and by its symbol.
constexpr std::pair<std::string_view, std::string_view> kComparisons[] = {
    {"eq", "=="}, {"equalto", "=="},    {"ne", "!="}, {"lt", "<"},  {"lessthan", "<"},
    {"gt", ">"},  {"greaterthan", ">"}, {"le", "<="}, {"ge", ">="}, {"in", "in"},
};

}  // namespace

bool apply_test(std::string_view name, const Value& subject, const Arguments& arguments) {
  for (const Property& property : kProperties) {
    if (name == property.name) {
      arguments.require_none();
      return property.holds(subject);
    }
  }
  const auto other = [&] {
    require(arguments.positional.size() == 1, "the test \"{}\" takes one argument", name);
    return arguments.positional[0];
  };
  for (const auto& [known, symbol] : kComparisons) {
    if (name == known || name == symbol) {
      return compare(symbol, subject, other());
    }
  }
  if (name == "divisibleby") {
    return leaves_remainder(subject, other(), 0);
  }
  if (name == "sameas" && (other().is_bool() || other().is_none())) {
    return subject.type_name() == other().type_name() && equal(subject, other());
  }
  refuse("the test \"{}\" is not implemented", name);
}

}  // namespace ferrule::jinja
