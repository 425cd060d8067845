#include "text/jinja/operators.h"

#include <algorithm>
#include <cmath>
#include <compare>
#include <map>
#include <optional>

#include "base/ascii.h"
#include "text/jinja/access.h"
#include "text/jinja/printing.h"

namespace ferrule::jinja {
namespace {

[[noreturn]] void reject_operands(std::string_view symbol, const Value& a, const Value& b) {
  a.require_defined();
  b.require_defined();
  fail(ErrorCode::kInvalidArgument, "cannot compute {} {} {}", a.type_name(), symbol,
       b.type_name());
}

/// Nothing on overflow. The exponent is not negative.
std::optional<int64_t> integer_power(int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if ((exponent % 2 == 1 && __builtin_mul_overflow(result, base, &result)) ||
        (exponent > 1 && __builtin_mul_overflow(base, base, &base))) {
      return std::nullopt;
    }
  }
  return result;
}

/// Nothing on overflow. Division rounds down, and a divisor is not 0.
std::optional<int64_t> calculate_integers(std::string_view symbol, int64_t a, int64_t b) {
  if (symbol == "**") {
    return integer_power(a, b);
  }
  if (symbol == "%" || symbol == "//") {
    if (b == -1) {
      return calculate_integers("*", a, symbol == "%" ? 0 : -1);
    }
    const bool was_rounded_up = a % b != 0 && (a < 0) != (b < 0);
    return symbol == "%" ? a % b + (was_rounded_up ? b : 0) : a / b - (was_rounded_up ? 1 : 0);
  }
  int64_t result = 0;
  const bool overflows = symbol == "+"   ? __builtin_add_overflow(a, b, &result)
                         : symbol == "-" ? __builtin_sub_overflow(a, b, &result)
                                         : __builtin_mul_overflow(a, b, &result);
  return overflows ? std::nullopt : std::optional(result);
}

double calculate_floats(std::string_view symbol, double a, double b) {
  if (symbol == "%" || symbol == "//") {
    double rest = std::fmod(a, b);
    rest = rest == 0 ? std::copysign(0.0, b) : (rest < 0) != (b < 0) ? rest + b : rest;
    return symbol == "%" ? rest : std::round((a - rest) / b);
  }
  if (symbol == "**") {
    return std::pow(a, b);
  }
  return symbol == "+" ? a + b : symbol == "-" ? a - b : symbol == "*" ? a * b : a / b;
}

Value calculate_numbers(std::string_view symbol, const Value& a, const Value& b) {
  const bool divides = symbol == "/" || symbol == "//" || symbol == "%";
  require(!divides || b.number() != 0, "division by zero");
  if (a.is_float() || b.is_float() || symbol == "/" || (symbol == "**" && b.number() < 0)) {
    return calculate_floats(symbol, a.number(), b.number());
  }
  const std::optional<int64_t> result = calculate_integers(symbol, a.integer(), b.integer());
  if (!result) {
    refuse("{} {} {} is past the limit of 64 bits", a.integer(), symbol, b.integer());
  }
  return *result;
}

Value concatenate(const Value& a, const Value& b) {
  if (a.is_string()) {
    std::string text = a.string();
    append(text, b.string());
    return text;
  }
  std::vector<Value> items(a.list().begin(), a.list().end());
  items.insert(items.end(), b.list().begin(), b.list().end());
  return {std::move(items), a.list_kind()};
}

Value repeat(const Value& sequence, int64_t count) {
  std::string text;
  std::vector<Value> items;
  Holding growing;
  for (int64_t i = 0; i < count && sequence.is_true(); ++i) {
    if (sequence.is_string()) {
      append(text, sequence.string());
    } else {
      spend(1);
      growing.add(sequence.list().size_bytes());
      items.insert(items.end(), sequence.list().begin(), sequence.list().end());
    }
  }
  return sequence.is_string() ? Value(std::move(text)) : Value(items, sequence.list_kind());
}

std::partial_ordering order(std::string_view symbol, const Value& a, const Value& b) {
  spend(1);
  if (a.is_integer() && b.is_integer()) {
    return a.integer() <=> b.integer();
  }
  if (a.is_number() && b.is_number()) {
    return a.number() <=> b.number();
  }
  if (a.is_string() && b.is_string()) {
    return a.string() <=> b.string();
  }
  if (!a.is_list() || a.type_name() != b.type_name()) {
    reject_operands(symbol, a, b);
  }
  const auto [left, right] =
      std::mismatch(a.list().begin(), a.list().end(), b.list().begin(), b.list().end(), equal);
  if (left == a.list().end() || right == b.list().end()) {
    return a.list().size() <=> b.list().size();
  }
  return order(symbol, *left, *right);
}

bool contains(const Value& container, const Value& item) {
  if (container.is_string()) {
    return find_text(container.string(), item.string()) != std::string_view::npos;
  }
  if (container.is_dict()) {
    return container.dict().find(item) != nullptr;
  }
  const Value items = items_of(container);
  return std::any_of(items.list().begin(), items.list().end(),
                     [&](const Value& other) { return equal(item, other); });
}

}  // namespace

Value calculate(std::string_view symbol, const Value& a, const Value& b) {
  spend(1);
  const auto is_sequence = [](const Value& value) { return value.is_string() || value.is_list(); };
  if (symbol == "~") {
    return concatenate(to_text(a), to_text(b));
  }
  if (a.is_number() && b.is_number()) {
    return calculate_numbers(symbol, a, b);
  }
  if (symbol == "+" && is_sequence(a) && a.type_name() == b.type_name()) {
    return a.is_markup() || b.is_markup()
               ? Value::markup(concatenate(to_markup(a), to_markup(b)).string())
               : concatenate(a, b);
  }
  if (symbol == "*" && is_sequence(a) && b.is_integer()) {
    return repeat(a, b.integer());
  }
  if (symbol == "*" && a.is_integer() && is_sequence(b)) {
    return repeat(b, a.integer());
  }
  if (symbol == "%" && a.is_string()) {
    const bool is_tuple = b.is_list() && b.list_kind() == ListKind::kTuple;
    return format_with_percent(a.string(), is_tuple ? b.list() : std::span(&b, 1));
  }
  reject_operands(symbol, a, b);
}

bool compare(std::string_view symbol, const Value& a, const Value& b) {
  if (symbol == "==" || symbol == "!=") {
    return equal(a, b) == (symbol == "==");
  }
  if (symbol == "in" || symbol == "not in") {
    return contains(b, a) == (symbol == "in");
  }
  const std::partial_ordering ordering = order(symbol, a, b);
  return (symbol.ends_with('=') && std::is_eq(ordering)) ||
         (symbol.starts_with('<') ? std::is_lt(ordering) : std::is_gt(ordering));
}

Value sorted(const Value& list, bool descending) {
  return sorted(list, descending, [](const Value& item) { return item; });
}

Value sorted(const Value& list, bool descending, FunctionRef<Value(const Value&)> key_of) {
  // Unlike the standard sorts, a tree is safe with an order that NaN has made inconsistent.
  const auto precedes = [descending](const Value& a, const Value& b) {
    return compare(descending ? ">" : "<", a, b);
  };
  std::multimap<Value, Value, decltype(precedes)> by_key(precedes);
  for (const Value& item : list.list()) {
    by_key.emplace(key_of(item), item);
  }
  std::vector<Value> items;
  items.reserve(by_key.size());
  for (const auto& entry : by_key) {
    items.push_back(entry.second);
  }
  return items;
}

std::string indentation(const Value& width) {
  return (width.is_string() ? width : repeat(" ", width.integer())).string();
}

}  // namespace ferrule::jinja
