#include "language/expr.h"

#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "common/failure.h"
#include "language/functions.h"
#include "language/wide.h"

namespace ferrule::gpu {
namespace {

Expr make_literal(Type type, std::string text, int64_t number = 0) {
  return {type, Kernel::current().add({Statement::kLiteral, type, std::move(text), {}, number})};
}

/// No language has a literal for infinity or NaN.
Expr make_float(float value) {
  return std::isfinite(value) ? make_literal(Type::kF32, fmt::format("({:.8e}f)", value))
                              : Expr::uniform(value);
}

Expr make_integer(int64_t value) {
  if (!std::in_range<int32_t>(value)) {
    throw Failure(FERRULE_UNSUPPORTED, "{} is too large for its 32-bit indices", value);
  }
  return make_literal(Type::kI32, fmt::format("i32({})", value), value);
}

Expr make_size(const Size& size) {
  return size.is(0) || size.is(1) ? make_integer(*size.known())
                                  : Expr(Type::kI32, Kernel::current().parameter(size));
}

void match_types(Expr& a, Expr& b) {
  if (a.literal()) {
    a = convert(b.type(), a);
  } else if (b.literal()) {
    b = convert(a.type(), b);
  }
  if (a.type() != b.type()) {
    throw Failure(FERRULE_FAILED, "a kernel mixes {} with {}", name_of(a.type()),
                  name_of(b.type()));
  }
}

/// `on_64_bits` is null if there is no such operation.
Expr binary(const char* sign, Expr a, Expr b, Expr (*on_64_bits)(Expr, Expr) = nullptr,
            std::optional<Type> result = std::nullopt) {
  match_types(a, b);
  if (a.type() != Type::kI64) {
    return compute(result.value_or(a.type()), fmt::format("$0 {} $1", sign), {a, b});
  }
  if (on_64_bits == nullptr) {
    throw Failure(FERRULE_UNSUPPORTED, "it has no \"{}\" for 64-bit integers", sign);
  }
  return on_64_bits(a, b);
}

Expr literal_as(Type type, int64_t value) {
  const auto word = [](int64_t bits) { return Expr(static_cast<uint32_t>(bits)); };
  switch (type) {
    case Type::kBool: return Expr::boolean(value != 0);
    case Type::kU32: return word(value);
    case Type::kF32: return static_cast<double>(value);
    case Type::kI64: return Expr::wide(word(value), word(value >> 32));
    default: return value;
  }
}

Expr cast(Type type, Expr x) {
  return compute(type, fmt::format("{}($0)", name_of(type)), {x});
}

Expr truncate_to_int32(Expr x) {
  constexpr double kPastEnd = 0x1p31;
  const Expr inside = choose(is_nan(x) || x >= kPastEnd, 0.0, max(x, -kPastEnd));
  return choose(x >= kPastEnd, INT32_MAX, cast(Type::kI32, inside));
}

}  // namespace

Expr::Expr(int64_t value) : Expr(make_integer(value)) {}
Expr::Expr(uint32_t value) : Expr(make_literal(Type::kU32, fmt::format("{}u", value))) {}
Expr::Expr(double value) : Expr(make_float(static_cast<float>(value))) {}
Expr::Expr(const Size& size) : Expr(make_size(size)) {}

Expr Expr::boolean(bool value) {
  return make_literal(Type::kBool, value ? "true" : "false");
}

Expr Expr::wide(Expr low, Expr high) {
  return {Type::kI64, low.statement(), high.statement()};
}

Expr Expr::uniform(uint32_t bits) {
  const Size size = std::bit_cast<int32_t>(bits);
  return reinterpret(Type::kU32, {Type::kI32, Kernel::current().parameter(size)});
}

Expr Expr::uniform(float value) {
  return reinterpret(Type::kF32, uniform(std::bit_cast<uint32_t>(value)));
}

std::optional<int64_t> Expr::literal() const {
  const Statement& made = Kernel::current().statements()[statement_];
  const bool is_literal = type_ == Type::kI32 && made.kind == Statement::kLiteral;
  return is_literal ? std::optional(made.number) : std::nullopt;
}

int emit(Statement::Kind kind, Type type, std::string text, std::initializer_list<Expr> operands) {
  Statement statement{kind, type, std::move(text)};
  for (const Expr& operand : operands) {
    if (operand.type() == Type::kI64) {
      throw Failure(FERRULE_UNSUPPORTED, "it has no \"{}\" for 64-bit integers", statement.text);
    }
    statement.operands.push_back(operand.statement());
  }
  return Kernel::current().add(std::move(statement));
}

Expr compute(Type type, std::string text, std::initializer_list<Expr> operands) {
  return {type, emit(Statement::kValue, type, std::move(text), operands)};
}

const char* name_of(Type type) {
  constexpr std::array kNames = {"bool", "i32", "u32", "f32", "i64"};
  return kNames[static_cast<size_t>(type)];
}

// The arithmetic of indices is full of zeros and ones. Dropping them here makes more kernels equal.

Expr operator+(Expr a, Expr b) {
  if (a.literal() == 0 || b.literal() == 0) {
    return a.literal() == 0 ? b : a;
  }
  return binary("+", a, b, wide::add);
}

Expr operator-(Expr a, Expr b) {
  return b.literal() == 0 ? a : binary("-", a, b, wide::subtract);
}

Expr operator*(Expr a, Expr b) {
  match_types(a, b);
  if (a.literal() == 1 || b.literal() == 0) {
    return b;
  }
  return b.literal() == 1 || a.literal() == 0 ? a : binary("*", a, b, wide::multiply);
}

// A divisor is the literal 0 only where a tensor is empty, in code that never runs.

Expr operator/(Expr a, Expr b) {
  const bool is_idle = b.literal() == 1 || (b.literal() == 0 && a.type() == Type::kI32);
  return is_idle ? a : binary("/", a, b);
}

Expr operator%(Expr a, Expr b) {
  return b.literal() == 1 || b.literal() == 0 ? convert(a.type(), 0) : binary("%", a, b);
}

Expr operator-(Expr a) {
  return a.type() == Type::kF32 ? compute(Type::kF32, "-$0", {a}) : 0 - a;
}

Expr operator==(Expr a, Expr b) {
  return binary("==", a, b, wide::is_equal, Type::kBool);
}

Expr operator!=(Expr a, Expr b) {
  return !(a == b);
}

Expr operator<(Expr a, Expr b) {
  return binary("<", a, b, wide::is_less, Type::kBool);
}

Expr operator<=(Expr a, Expr b) {
  const auto on_64_bits = [](Expr x, Expr y) { return !wide::is_less(y, x); };
  return binary("<=", a, b, on_64_bits, Type::kBool);
}

Expr operator>(Expr a, Expr b) {
  return b < a;
}

Expr operator>=(Expr a, Expr b) {
  return b <= a;
}

Expr operator&&(Expr a, Expr b) {
  return binary("&&", a, b);
}

Expr operator||(Expr a, Expr b) {
  return binary("||", a, b);
}

Expr operator!(Expr a) {
  return compute(Type::kBool, "!$0", {a});
}

Expr choose(Expr condition, Expr if_true, Expr if_false) {
  match_types(if_true, if_false);
  if (if_true.type() == Type::kI64) {
    return Expr::wide(choose(condition, if_true.low(), if_false.low()),
                      choose(condition, if_true.high(), if_false.high()));
  }
  return compute(if_true.type(), "select($0, $1, $2)", {if_false, if_true, condition});
}

Expr operator&(Expr a, Expr b) {
  return binary("&", a, b);
}

Expr operator|(Expr a, Expr b) {
  return binary("|", a, b);
}

Expr operator^(Expr a, Expr b) {
  return binary("^", a, b);
}

Expr operator<<(Expr a, Expr count) {
  return compute(a.type(), "$0 << $1", {a, convert(Type::kU32, count)});
}

Expr operator>>(Expr a, Expr count) {
  return compute(a.type(), "$0 >> $1", {a, convert(Type::kU32, count)});
}

Expr reinterpret(Type type, Expr x) {
  return x.type() == type ? x : compute(type, fmt::format("bitcast<{}>($0)", name_of(type)), {x});
}

Expr convert(Type type, Expr x) {
  if (x.type() == type) {
    return x;
  }
  if (const std::optional<int64_t> value = x.literal()) {
    return literal_as(type, *value);
  }
  if (type == Type::kBool) {
    return x.type() == Type::kF32 ? (reinterpret(Type::kU32, x) << 1) != 0 : x != 0;
  }
  if (x.type() == Type::kBool) {
    return choose(x, convert(type, 1), convert(type, 0));
  }
  if (type == Type::kI64) {
    return wide::from(x);
  }
  if (x.type() == Type::kI64) {
    return type == Type::kF32 ? wide::to_float(x) : reinterpret(type, x.low());
  }
  return x.type() == Type::kF32 && type == Type::kI32 ? truncate_to_int32(x) : cast(type, x);
}

}  // namespace ferrule::gpu
