#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "base/error.h"
#include "text/jinja/budget.h"

namespace ferrule::jinja {

class Dict;
class Object;
struct Arguments;

struct None {};

/// Python's sequences. They differ in how they print and compare, and an iterator, which filters
/// such as `select` give, is true even when empty.
enum class ListKind { kList, kTuple, kView, kIterator };

/// A value as Python has it. All but namespaces are immutable, and copies are cheap.
class Value {
 public:
  /// What a missing variable, attribute or item reads as. It prints as nothing and is false and
  /// empty. Any other use is an error that gives `reason`.
  static Value undefined(std::string reason);

  /// A string that the filter `safe` or `escape` has marked as HTML.
  static Value markup(std::string text);

  Value(None none = {}) : state_(none) {}
  template <std::same_as<bool> Bool>
  Value(Bool flag) : state_(flag) {}
  Value(int64_t integer) : state_(integer) {}
  Value(double number) : state_(number) {}
  Value(std::string text);
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(std::vector<Value> items, ListKind kind = ListKind::kList);
  Value(Dict dict);
  explicit Value(std::shared_ptr<Object> object);

  bool is_undefined() const { return std::holds_alternative<Undefined>(state_); }
  bool is_none() const { return std::holds_alternative<None>(state_); }
  bool is_bool() const { return std::holds_alternative<bool>(state_); }
  /// As in Python, true and false are integers too.
  bool is_integer() const { return is_bool() || std::holds_alternative<int64_t>(state_); }
  bool is_float() const { return std::holds_alternative<double>(state_); }
  bool is_number() const { return is_integer() || is_float(); }
  bool is_string() const { return std::holds_alternative<Shared<Text>>(state_); }
  bool is_markup() const { return is_string() && std::get<Shared<Text>>(state_)->is_markup; }
  bool is_list() const { return std::holds_alternative<Shared<List>>(state_); }
  bool is_dict() const { return std::holds_alternative<Shared<Dict>>(state_); }

  /// Each throws for a value of another type.
  int64_t integer() const;
  double number() const;
  /// Spends the steps for one pass over the text.
  const std::string& string() const;
  std::span<const Value> list() const;
  ListKind list_kind() const;
  const Dict& dict() const;

  /// Null for a value of another type.
  Object* object() const;

  bool is_true() const;
  std::string_view type_name() const;

  /// How many containers lie within one another.
  int depth() const;

  /// Throws: the reason, if this is undefined, and else that it is not `expected`.
  [[noreturn]] void reject(std::string_view expected) const;

  /// Throws the reason if this is undefined.
  void require_defined() const;

 private:
  template <typename T>
  using Shared = std::shared_ptr<const T>;

  struct Text {
    Holding memory;
    std::string bytes;
    bool is_markup;
  };

  static Shared<Text> share(std::string text, bool is_markup);

  struct Undefined {
    Shared<Text> reason;
  };

  struct List {
    Holding memory;
    std::vector<Value> items;
    ListKind kind;
    int depth;
  };

  std::variant<None, Undefined, bool, int64_t, double, Shared<Text>, Shared<List>, Shared<Dict>,
               std::shared_ptr<Object>>
      state_;
};

/// Keeps its entries in the order in which they were first set.
class Dict {
 public:
  using Entry = std::pair<Value, Value>;

  void set(const Value& key, Value value);

  /// Null if there is no such key.
  const Value* find(const Value& key) const;
  const Value* find_name(std::string_view key) const;

  std::span<const Entry> entries() const { return entries_; }
  int depth() const { return depth_; }

 private:
  /// The number of entries, if there is no such key.
  size_t position_of(const Value& key) const;

  Holding memory_{128};
  std::vector<Entry> entries_;
  /// Of the keys that are strings. The others are rare, and are searched for.
  std::unordered_map<std::string_view, size_t> positions_;
  int depth_ = 1;
};

/// A function, a macro, a namespace or the variable `loop`.
class Object {
 public:
  explicit Object(int depth = 0) : depth_(depth) {}
  virtual ~Object() = default;

  virtual std::string_view type_name() const = 0;
  virtual Value attribute(std::string_view name) const;
  virtual bool is_callable() const { return false; }
  virtual Value call(const Arguments& arguments) const;

  /// As `Value::depth`, for the values that it keeps alive.
  int depth() const { return depth_; }

 private:
  Holding memory_{128};
  int depth_;
};

/// From keys and values in turn.
Dict dict_from_pairs(std::span<const Value> items);

/// Python's `==`.
bool equal(const Value& a, const Value& b);

Value no_attribute(std::string_view type_name, std::string_view name);

}  // namespace ferrule::jinja
