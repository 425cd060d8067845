#include <algorithm>
#include <iterator>

#include "text/jinja/access.h"
#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"
#include "text/jinja/printing.h"

namespace ferrule::jinja {
namespace {

/// Follows an argument `attribute` such as "function.name" or 0. None is the item itself.
Value follow(Value item, const Value& path) {
  if (!path.is_string()) {
    return path.is_none() ? item : item_of(item, path);
  }
  const Value parts = call_method(path, "split", {{"."}});
  for (const Value& part : parts.list()) {
    const bool is_index = call_method(part, "isdigit").is_true();
    item = item_of(item, is_index ? apply_filter("int", part, {}) : part);
  }
  return item;
}

/// What items are compared by. Unless told otherwise, Jinja ignores case.
struct SortKey {
  Value operator()(const Value& item) const {
    const Value key = follow(item, path);
    return key.is_string() && !minds_case.is_true() ? call_method(key, "lower") : key;
  }

  Value minds_case;
  Value path;
};

std::vector<Value> transformed(const Value& subject, FunctionRef<Value(const Value&)> change) {
  const Value items = items_of(subject);
  std::vector<Value> results(items.list().size());
  std::transform(items.list().begin(), items.list().end(), results.begin(), change);
  return results;
}

Value filtered(const Value& subject, FunctionRef<bool(const Value&)> is_kept) {
  const Value items = items_of(subject);
  spend(items.list().size());
  std::vector<Value> kept;
  std::copy_if(items.list().begin(), items.list().end(), std::back_inserter(kept), is_kept);
  return {std::move(kept), ListKind::kIterator};
}

/// Removes the first positional argument and returns it.
Value shift(Arguments& arguments) {
  require(!arguments.positional.empty(), "an argument is missing");
  Value first = std::move(arguments.positional.front());
  arguments.positional.erase(arguments.positional.begin());
  return first;
}

/// As in Jinja, these filters take any false value for an empty list.
Value or_empty(const Value& subject) {
  return subject.is_true() ? subject : std::vector<Value>();
}

template <bool keeps, bool by_attribute>
Value select_filter(const Value& subject, const Arguments& arguments) {
  Arguments rest = arguments;
  const Value path = by_attribute ? shift(rest) : None();
  const Value test = rest.positional.empty() ? None() : shift(rest);
  return filtered(or_empty(subject), [&](const Value& item) {
    const Value tested = follow(item, path);
    return (test.is_none() ? tested.is_true() : apply_test(test.string(), tested, rest)) == keeps;
  });
}

Value map_filter(const Value& subject, const Arguments& arguments) {
  Arguments rest = arguments;
  const Value filter = rest.positional.empty() ? None() : shift(rest);
  const auto change = [&](const Value& item) {
    if (!filter.is_none()) {
      return apply_filter(filter.string(), item, rest);
    }
    const auto [path, fallback] = rest.bind("attribute", "default");
    const Value found = follow(item, path);
    return found.is_undefined() && !fallback.is_none() ? fallback : found;
  };
  return {transformed(or_empty(subject), change), ListKind::kIterator};
}

Value list_filter(const Value& subject, const Arguments& arguments) {
  arguments.require_none();
  return transformed(subject, [](const Value& item) { return item; });
}

Value join_filter(const Value& subject, const Arguments& arguments) {
  const auto given = arguments.bind("d", "attribute");
  const Value texts =
      transformed(subject, [&](const Value& item) { return to_text(follow(item, given[1])); });
  return call_method(to_text(or_else(given[0], "")), "join", {{texts}});
}

template <bool is_last>
Value end_filter(const Value& subject, const Arguments& arguments) {
  arguments.require_none();
  const Value items = items_of(subject);
  if (items.list().empty()) {
    return Value::undefined("the list is empty");
  }
  return is_last ? items.list().back() : items.list().front();
}

Value reverse_filter(const Value& subject, const Arguments& arguments) {
  arguments.require_none();
  if (subject.is_string()) {
    return slice_of(subject, None(), None(), int64_t{-1});
  }
  const Value items = items_of(subject);
  return {{items.list().rbegin(), items.list().rend()}, ListKind::kIterator};
}

Value sort_filter(const Value& subject, const Arguments& arguments) {
  const auto [reverse, minds_case, path] = arguments.bind("reverse", "case_sensitive", "attribute");
  if (path.is_string() && compare("in", ",", path)) {
    refuse("sorting by several attributes is not implemented");
  }
  return sorted(items_of(subject), reverse.is_true(), SortKey{minds_case, path});
}

Value dictsort_filter(const Value& subject, const Arguments& arguments) {
  const auto [minds_case, by, reverse] = arguments.bind("case_sensitive", "by", "reverse");
  const std::string part = or_else(by, "key").string();
  require(part == "key" || part == "value", "a dict is sorted by \"key\" or by \"value\"");
  if (!subject.is_dict()) {
    subject.reject("a dict");
  }
  return sorted(call_method(subject, "items"), reverse.is_true(),
                SortKey{minds_case, int64_t{part == "key" ? 0 : 1}});
}

template <bool is_greatest>
Value extreme_filter(const Value& subject, const Arguments& arguments) {
  const auto [minds_case, path] = arguments.bind("case_sensitive", "attribute");
  return end_filter<false>(sorted(items_of(subject), is_greatest, SortKey{minds_case, path}), {});
}

Value unique_filter(const Value& subject, const Arguments& arguments) {
  const auto [minds_case, path] = arguments.bind("case_sensitive", "attribute");
  const SortKey key_of{minds_case, path};
  Dict seen;
  return filtered(subject, [&](const Value& item) {
    const size_t before = seen.entries().size();
    seen.set(key_of(item), None());
    return seen.entries().size() > before;
  });
}

Value sum_filter(const Value& subject, const Arguments& arguments) {
  const auto [path, start] = arguments.bind("attribute", "start");
  const Value items = items_of(subject);
  Value total = or_else(start, int64_t{0});
  for (const Value& item : items.list()) {
    total = calculate("+", total, follow(item, path));
  }
  return total;
}

constexpr Builtin kListFilters[] = {
    {"dictsort", dictsort_filter},
    {"first", end_filter<false>},
    {"join", join_filter},
    {"last", end_filter<true>},
    {"list", list_filter},
    {"map", map_filter},
    {"max", extreme_filter<true>},
    {"min", extreme_filter<false>},
    {"reject", select_filter<false, false>},
    {"rejectattr", select_filter<false, true>},
    {"reverse", reverse_filter},
    {"select", select_filter<true, false>},
    {"selectattr", select_filter<true, true>},
    {"sort", sort_filter},
    {"sum", sum_filter},
    {"unique", unique_filter},
};

}  // namespace

const Builtin* find_list_filter(std::string_view name) {
  return find_builtin(kListFilters, name);
}

}  // namespace ferrule::jinja
