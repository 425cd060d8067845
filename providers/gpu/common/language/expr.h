#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>

#include "language/kernel.h"

namespace ferrule::gpu {

/// A value in the kernel that is being written. It is computed where it is made, never changes, and
/// lasts until the end of its block. The operands of an operation must have one type, but an int32
/// literal takes that of the other.
class Expr {
 public:
  Expr(int value) : Expr(int64_t{value}) {}
  Expr(int64_t value);  ///< An int32.
  Expr(uint32_t value);
  Expr(double value);  ///< A float32.
  Expr(const Size& size);

  /// What a statement makes. For 64 bits it makes the low word, and `high_word` the other.
  Expr(Type type, int statement, int high_word = -1)
      : type_(type), statement_(statement), high_word_(high_word) {}

  static Expr boolean(bool value);
  static Expr wide(Expr low, Expr high);

  /// These are parameters, so kernels that differ only in them are compiled once.
  static Expr uniform(uint32_t bits);
  static Expr uniform(float value);

  Type type() const { return type_; }
  int statement() const { return statement_; }

  /// The words of an int64.
  Expr low() const { return {Type::kU32, statement_}; }
  Expr high() const { return {Type::kU32, high_word_}; }

  /// Its value, if it is an int32 literal.
  std::optional<int64_t> literal() const;

 private:
  Type type_;
  int statement_;
  int high_word_;
};

/// Adds a statement, whose text must be both WGSL and C++.
int emit(Statement::Kind kind, Type type, std::string text, std::initializer_list<Expr> operands);
Expr compute(Type type, std::string text, std::initializer_list<Expr> operands);

/// Its name in both languages.
const char* name_of(Type type);

// An int32 must not overflow, and integers must not be divided by zero. An int64 cannot be divided.
Expr operator+(Expr a, Expr b);
Expr operator-(Expr a, Expr b);
Expr operator*(Expr a, Expr b);
Expr operator/(Expr a, Expr b);
Expr operator%(Expr a, Expr b);
Expr operator-(Expr a);

Expr operator==(Expr a, Expr b);
Expr operator!=(Expr a, Expr b);
Expr operator<(Expr a, Expr b);
Expr operator<=(Expr a, Expr b);
Expr operator>(Expr a, Expr b);
Expr operator>=(Expr a, Expr b);

// Both operands have been computed by then, so these guard nothing.
Expr operator&&(Expr a, Expr b);
Expr operator||(Expr a, Expr b);
Expr operator!(Expr a);
Expr choose(Expr condition, Expr if_true, Expr if_false);

// On 32 bits, by 0 to 31.
Expr operator&(Expr a, Expr b);
Expr operator|(Expr a, Expr b);
Expr operator^(Expr a, Expr b);
Expr operator<<(Expr a, Expr count);
Expr operator>>(Expr a, Expr count);

/// The same 32 bits as another type.
Expr reinterpret(Type type, Expr x);

/// The same number as another type. Integers wrap. A float is truncated and saturates, and NaN
/// becomes 0.
Expr convert(Type type, Expr x);

}  // namespace ferrule::gpu
