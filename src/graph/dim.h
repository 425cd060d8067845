#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/shape.h"

namespace ferrule {

/// An integer that may depend on sizes that are not known yet: a constant plus a polynomial over
/// symbols, floor divisions, minima, maxima and broadcasts, kept in a canonical form. Symbols stand
/// for sizes, so they are never negative. What is too complicated, or overflows, becomes a fresh
/// symbol.
///
/// A constant needs no allocation, so the shape rules that run on symbols at load run quickly on
/// concrete sizes at bind.
class Dim {
 public:
  Dim(int64_t value = 0) : constant_(value) {}

  /// A size that is equal to no other.
  static Dim unknown();

  bool is_known() const { return terms_ == nullptr; }

  /// The constant. Only for a known dimension.
  int64_t value() const { return constant_; }

  /// Whether it is at least zero whatever the symbols are.
  bool is_non_negative() const;

  /// Text that is the same for two dimensions exactly when they are `==`.
  std::string key() const;

  /// Whether the two are equal *whatever the symbols are*. So `!=` means "not proved equal": to
  /// reject a model, use `compatible`.
  friend bool operator==(const Dim& a, const Dim& b);

  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);

 private:
  friend struct Algebra;
  struct Terms;

  int64_t constant_;
  std::shared_ptr<const Terms> terms_;
};

using Dims = std::vector<Dim>;

/// Division that rounds down, or up. A known divisor must be positive.
Dim floor_div(const Dim& dividend, const Dim& divisor);
Dim ceil_div(const Dim& dividend, const Dim& divisor);

Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);
Dim product(std::span<const Dim> dims);

/// False only if the two are sure to differ.
bool compatible(const Dim& a, const Dim& b);

/// As above, for whole shapes.
bool compatible(std::span<const Dim> a, std::span<const Dim> b);

/// The shape that broadcasting the two gives, by NumPy's rules. Throws if they cannot broadcast.
Dims broadcast(std::span<const Dim> a, std::span<const Dim> b);

Dims to_dims(std::span<const int64_t> values);
Dims unknown_dims(size_t rank);

/// The values, if all are known.
std::optional<Shape> to_shape(std::span<const Dim> dims);

/// The value, or "?".
std::string to_string(const Dim& dim);
std::string to_string(const Dims& dims);

}  // namespace ferrule
