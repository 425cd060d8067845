#include "text/jinja/value.h"

#include <algorithm>

#include "base/unicode.h"

namespace ferrule::jinja {
namespace {

/// About what an allocation costs besides its contents.
constexpr size_t kOverhead = 64;

bool equal_dicts(const Dict& a, const Dict& b) {
  return a.entries().size() == b.entries().size() &&
         std::all_of(a.entries().begin(), a.entries().end(), [&](const Dict::Entry& entry) {
           const Value* other = b.find(entry.first);
           return other != nullptr && equal(entry.second, *other);
         });
}

}  // namespace

Value::Shared<Value::Text> Value::share(std::string text, bool is_markup) {
  check_text_size(text.size());
  Holding memory(kOverhead + text.size());
  return std::make_shared<const Text>(Text{std::move(memory), std::move(text), is_markup});
}

Value Value::undefined(std::string reason) {
  Value value;
  value.state_ = Undefined{share(std::move(reason), false)};
  return value;
}

Value Value::markup(std::string text) {
  Value value;
  value.state_ = share(std::move(text), true);
  return value;
}

Value::Value(std::string text) : state_(share(std::move(text), false)) {}

Value::Value(std::vector<Value> items, ListKind kind) {
  int depth = 1;
  for (const Value& item : items) {
    depth = std::max(depth, item.depth() + 1);
  }
  check_depth(depth);
  Holding memory(kOverhead + items.size() * sizeof(Value));
  state_ = std::make_shared<const List>(List{std::move(memory), std::move(items), kind, depth});
}

Value::Value(Dict dict) : state_(std::make_shared<const Dict>(std::move(dict))) {
  check_depth(depth());
}

Value::Value(std::shared_ptr<Object> object) : state_(std::move(object)) {
  check_depth(depth());
}

int64_t Value::integer() const {
  if (!is_integer()) {
    reject("an integer");
  }
  return is_bool() ? int64_t{std::get<bool>(state_)} : std::get<int64_t>(state_);
}

double Value::number() const {
  if (!is_number()) {
    reject("a number");
  }
  return is_float() ? std::get<double>(state_) : static_cast<double>(integer());
}

const std::string& Value::string() const {
  if (!is_string()) {
    reject("a string");
  }
  const std::string& bytes = std::get<Shared<Text>>(state_)->bytes;
  spend_on_bytes(bytes.size());
  return bytes;
}

std::span<const Value> Value::list() const {
  if (!is_list()) {
    reject("a list");
  }
  return std::get<Shared<List>>(state_)->items;
}

ListKind Value::list_kind() const {
  if (!is_list()) {
    reject("a list");
  }
  return std::get<Shared<List>>(state_)->kind;
}

const Dict& Value::dict() const {
  if (!is_dict()) {
    reject("a dict");
  }
  return *std::get<Shared<Dict>>(state_);
}

Object* Value::object() const {
  const auto* object = std::get_if<std::shared_ptr<Object>>(&state_);
  return object != nullptr ? object->get() : nullptr;
}

bool Value::is_true() const {
  if (is_number()) {
    return number() != 0;
  }
  if (is_string()) {
    return !std::get<Shared<Text>>(state_)->bytes.empty();
  }
  if (is_list()) {
    return !list().empty() || list_kind() == ListKind::kIterator;
  }
  return is_dict() ? !dict().entries().empty() : object() != nullptr;
}

std::string_view Value::type_name() const {
  if (is_list()) {
    constexpr std::string_view kNames[] = {"list", "tuple", "view", "iterator"};
    return kNames[static_cast<size_t>(list_kind())];
  }
  constexpr std::string_view kNames[] = {"None",  "undefined", "bool", "int",
                                         "float", "str",       "list", "dict"};
  return object() != nullptr ? object()->type_name() : kNames[state_.index()];
}

int Value::depth() const {
  if (is_list()) {
    return std::get<Shared<List>>(state_)->depth;
  }
  if (is_dict()) {
    return dict().depth();
  }
  return object() != nullptr ? object()->depth() : 0;
}

void Value::require_defined() const {
  if (is_undefined()) {
    throw_error(ErrorCode::kInvalidArgument, std::get<Undefined>(state_).reason->bytes);
  }
}

void Value::reject(std::string_view expected) const {
  require_defined();
  fail(ErrorCode::kInvalidArgument, "expected {}, got {}", expected, type_name());
}

size_t Dict::position_of(const Value& key) const {
  if (key.is_string()) {
    const auto found = positions_.find(key.string());
    return found != positions_.end() ? found->second : entries_.size();
  }
  const auto is_it = [&](const Entry& entry) { return equal(entry.first, key); };
  return std::find_if(entries_.begin(), entries_.end(), is_it) - entries_.begin();
}

void Dict::set(const Value& key, Value value) {
  depth_ = std::max({depth_, key.depth() + 1, value.depth() + 1});
  if (const size_t position = position_of(key); position < entries_.size()) {
    entries_[position].second = std::move(value);
    return;
  }
  memory_.add(sizeof(Entry) + kOverhead);
  entries_.emplace_back(key, std::move(value));
  if (key.is_string()) {
    positions_[key.string()] = entries_.size() - 1;
  }
}

const Value* Dict::find(const Value& key) const {
  const size_t position = position_of(key);
  return position < entries_.size() ? &entries_[position].second : nullptr;
}

const Value* Dict::find_name(std::string_view key) const {
  spend_on_bytes(key.size());
  const auto found = positions_.find(key);
  return found != positions_.end() ? &entries_[found->second].second : nullptr;
}

Value Object::attribute(std::string_view name) const {
  return no_attribute(type_name(), name);
}

Value Object::call(const Arguments&) const {
  fail(ErrorCode::kInvalidArgument, "a {} cannot be called", type_name());
}

Dict dict_from_pairs(std::span<const Value> items) {
  Dict dict;
  for (size_t i = 0; i + 1 < items.size(); i += 2) {
    dict.set(items[i], items[i + 1]);
  }
  return dict;
}

bool equal(const Value& a, const Value& b) {
  spend(1);
  if (a.is_number() && b.is_number()) {
    return a.is_integer() && b.is_integer() ? a.integer() == b.integer() : a.number() == b.number();
  }
  if (a.type_name() != b.type_name()) {
    return false;
  }
  if (a.is_string()) {
    return a.string() == b.string();
  }
  if (a.is_list()) {
    return std::equal(a.list().begin(), a.list().end(), b.list().begin(), b.list().end(), equal);
  }
  return a.is_dict() ? equal_dicts(a.dict(), b.dict()) : a.object() == b.object();
}

Value no_attribute(std::string_view type_name, std::string_view name) {
  return Value::undefined(
      text("this {} has no \"{}\"", type_name, repair_utf8(name.substr(0, 80))));
}

}  // namespace ferrule::jinja
