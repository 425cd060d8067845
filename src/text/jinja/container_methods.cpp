// As in Jinja's immutable sandbox, there are no methods that change a list or a dict.

#include <algorithm>

#include "text/jinja/builtins.h"

namespace ferrule::jinja {
namespace {

Value key_of_entry(const Dict::Entry& entry) {
  return entry.first;
}

Value value_of_entry(const Dict::Entry& entry) {
  return entry.second;
}

Value pair_of_entry(const Dict::Entry& entry) {
  return {{entry.first, entry.second}, ListKind::kTuple};
}

template <Value (*part_of)(const Dict::Entry&)>
Value view_method(const Value& subject, const Arguments& arguments) {
  arguments.require_none();
  const std::span<const Dict::Entry> entries = subject.dict().entries();
  std::vector<Value> parts(entries.size());
  std::transform(entries.begin(), entries.end(), parts.begin(), part_of);
  return {std::move(parts), ListKind::kView};
}

Value get_method(const Value& subject, const Arguments& arguments) {
  const auto [key, fallback] = arguments.bind("key", "default");
  const Value* found = subject.dict().find(key);
  return found != nullptr ? *found : fallback;
}

Value copy_method(const Value& subject, const Arguments& arguments) {
  arguments.require_none();
  return subject;
}

Value count_items_method(const Value& subject, const Arguments& arguments) {
  const Value wanted = arguments.bind("value")[0];
  return int64_t{std::count_if(subject.list().begin(), subject.list().end(),
                               [&](const Value& item) { return equal(item, wanted); })};
}

Value index_method(const Value& subject, const Arguments& arguments) {
  const Value wanted = arguments.bind("value")[0];
  const std::span<const Value> items = subject.list();
  const auto found = std::find_if(items.begin(), items.end(),
                                  [&](const Value& item) { return equal(item, wanted); });
  require(found != items.end(), "the value is not in the list");
  return int64_t{found - items.begin()};
}

constexpr Builtin kDictMethods[] = {
    {"copy", copy_method},
    {"get", get_method},
    {"items", view_method<pair_of_entry>},
    {"keys", view_method<key_of_entry>},
    {"values", view_method<value_of_entry>},
};

constexpr Builtin kListMethods[] = {
    {"copy", copy_method},
    {"count", count_items_method},
    {"index", index_method},
};

}  // namespace

const Builtin* find_method(const Value& subject, std::string_view name) {
  if (subject.is_string()) {
    return find_string_method(name);
  }
  if (subject.is_dict()) {
    return find_builtin(kDictMethods, name);
  }
  return subject.is_list() ? find_builtin(kListMethods, name) : nullptr;
}

}  // namespace ferrule::jinja
