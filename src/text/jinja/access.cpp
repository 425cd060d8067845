#include "text/jinja/access.h"

#include <algorithm>

#include "base/unicode.h"
#include "support/function_ref.h"
#include "text/jinja/builtins.h"

namespace ferrule::jinja {
namespace {

/// A method with the value that it belongs to.
class Method final : public Object {
 public:
  Method(const Builtin& builtin, const Value& subject)
      : Object(subject.depth() + 1), builtin_(builtin), subject_(subject) {}

  std::string_view type_name() const override { return "method"; }
  bool is_callable() const override { return true; }
  Value call(const Arguments& arguments) const override {
    return builtin_.apply(subject_, arguments);
  }

 private:
  const Builtin& builtin_;
  Value subject_;
};

/// Where each character starts, and then where the text ends.
std::vector<uint32_t> character_bounds(std::string_view text) {
  spend(text.size() / 8);
  std::vector<uint32_t> bounds;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (i == text.size() || starts_character(text[i])) {
      bounds.push_back(i);
    }
  }
  return bounds;
}

/// Calls `take` with each position of a slice of `size` items.
void for_each_position(int64_t size, const Value& start, const Value& stop, const Value& step_given,
                       FunctionRef<void(size_t)> take) {
  const int64_t step = std::clamp(or_else(step_given, int64_t{1}).integer(), -size - 1, size + 1);
  require(step != 0, "a slice's step is zero");
  const int64_t lowest = step > 0 ? 0 : -1;
  const int64_t highest = size + lowest;
  const auto bound = [&](const Value& given, int64_t fallback) {
    if (given.is_none()) {
      return fallback;
    }
    return std::clamp(given.integer() + (given.integer() < 0 ? size : 0), lowest, highest);
  };
  const int64_t end = bound(stop, step > 0 ? highest : lowest);
  for (int64_t i = bound(start, step > 0 ? lowest : highest); step > 0 ? i < end : i > end;
       i += step) {
    take(i);
  }
}

}  // namespace

Value items_of(const Value& value) {
  if (value.is_list()) {
    return value;
  }
  std::vector<Value> items;
  if (value.is_dict()) {
    for (const Dict::Entry& entry : value.dict().entries()) {
      items.push_back(entry.first);
    }
  } else if (value.is_string()) {
    for (std::string_view rest = value.string(); !rest.empty();) {
      const size_t size = first_character(rest).bytes;
      items.emplace_back(rest.substr(0, size));
      rest.remove_prefix(size);
    }
  } else if (!value.is_undefined()) {
    value.reject("something to loop over");
  }
  return items;
}

int64_t length_of(const Value& value) {
  if (value.is_string()) {
    const std::string& text = value.string();
    return std::count_if(text.begin(), text.end(), starts_character);
  }
  if (value.is_dict()) {
    return std::ssize(value.dict().entries());
  }
  return value.is_undefined() ? 0 : std::ssize(value.list());
}

Value attribute_of(const Value& value, std::string_view name) {
  value.require_defined();
  if (const Object* object = value.object()) {
    return object->attribute(name);
  }
  if (const Builtin* method = find_method(value, name)) {
    return Value(std::make_shared<Method>(*method, value));
  }
  const Value* entry = value.is_dict() ? value.dict().find_name(name) : nullptr;
  return entry != nullptr ? *entry : no_attribute(value.type_name(), name);
}

Value item_of(const Value& value, const Value& key) {
  value.require_defined();
  if (const Value* entry = value.is_dict() ? value.dict().find(key) : nullptr) {
    return *entry;
  }
  if (key.is_string()) {
    return attribute_of(value, key.string());
  }
  if (!key.is_integer()) {
    return Value::undefined(text("this {} has no such {}", value.type_name(), key.type_name()));
  }
  if (value.is_string() || (value.is_list() && value.list_kind() <= ListKind::kTuple)) {
    const int64_t size = length_of(value);
    const int64_t position = key.integer() + (key.integer() < 0 ? size : 0);
    if (position >= 0 && position < size) {
      return value.is_list() ? value.list()[position]
                             : slice_of(value, position, position + 1, None());
    }
  }
  return Value::undefined(text("this {} has no item {}", value.type_name(), key.integer()));
}

Value slice_of(const Value& value, const Value& start, const Value& stop, const Value& step) {
  if (value.is_string()) {
    const std::string& text = value.string();
    const std::vector<uint32_t> bounds = character_bounds(text);
    std::string part;
    for_each_position(std::ssize(bounds) - 1, start, stop, step,
                      [&](size_t i) { part.append(text, bounds[i], bounds[i + 1] - bounds[i]); });
    return part;
  }
  const std::span<const Value> items = value.list();
  std::vector<Value> part;
  for_each_position(std::ssize(items), start, stop, step,
                    [&](size_t i) { part.push_back(items[i]); });
  return {std::move(part), value.list_kind()};
}

}  // namespace ferrule::jinja
