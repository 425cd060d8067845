#include "graph/dim.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "base/error.h"
#include "support/integers.h"

namespace ferrule {
namespace {

/// Bounds the cost of every operation. Real models stay far below it.
constexpr size_t kLongestKey = 512;

/// Exporters write "to the end" as a huge integer, and no size comes near this one.
constexpr int64_t kAboveAnySize = int64_t{1} << 62;

}  // namespace

/// What polynomials are made of: a symbol, or a function of other dimensions.
struct DimAtom {
  std::string key;
  bool non_negative = true;
  Dims broadcast_of;  // Kept so that broadcasts of broadcasts flatten.
};
using AtomPointer = std::shared_ptr<const DimAtom>;

struct DimTerm {
  int64_t coefficient = 1;
  std::vector<AtomPointer> factors;  // Sorted by key.

  std::string key() const {
    std::string result;
    for (const AtomPointer& factor : factors) {
      result += "*" + factor->key;
    }
    return result;
  }
};

struct Dim::Terms {
  std::vector<DimTerm> terms;  // Sorted by key. None is constant.
  std::string key;
};

/// The operations that see inside a dimension.
struct Algebra {
  /// All terms, with the constant as one that has no factors.
  static std::vector<DimTerm> terms(const Dim& dim) {
    std::vector<DimTerm> result = dim.terms_ ? dim.terms_->terms : std::vector<DimTerm>();
    if (dim.constant_ != 0) {
      result.push_back({dim.constant_, {}});
    }
    return result;
  }

  static Dim sum(std::vector<DimTerm> terms) {
    std::ranges::sort(terms, {}, &DimTerm::key);
    Dim result;
    Dim::Terms merged;
    for (size_t index = 0; index < terms.size();) {
      DimTerm term = terms[index];
      const std::string key = term.key();
      while (++index < terms.size() && terms[index].key() == key) {
        if (__builtin_add_overflow(term.coefficient, terms[index].coefficient, &term.coefficient)) {
          return Dim::unknown();
        }
      }
      if (term.factors.empty()) {
        result.constant_ = term.coefficient;
      } else if (term.coefficient != 0) {
        merged.key += text("{:+}{}", term.coefficient, key);
        merged.terms.push_back(std::move(term));
      }
    }
    if (merged.key.size() > kLongestKey) {
      return Dim::unknown();
    }
    if (!merged.terms.empty()) {
      result.terms_ = std::make_shared<Dim::Terms>(std::move(merged));
    }
    return result;
  }

  static Dim atom(DimAtom atom) { return sum({{1, {std::make_shared<DimAtom>(std::move(atom))}}}); }

  /// A function whose operands may come in any order.
  static DimAtom symmetric(const char* name, Dims operands, bool non_negative) {
    std::ranges::sort(operands, {}, &Dim::key);
    std::string key = name;
    for (const Dim& operand : operands) {
      key += "(" + operand.key() + ")";
    }
    return {"<" + key + ">", non_negative};
  }

  /// The operands if `dim` is a broadcast, or else `dim` itself.
  static Dims broadcast_operands(const Dim& dim) {
    const std::vector<DimTerm> all = terms(dim);
    const bool lone_atom = all.size() == 1 && all[0].coefficient == 1 && all[0].factors.size() == 1;
    return lone_atom && !all[0].factors[0]->broadcast_of.empty() ? all[0].factors[0]->broadcast_of
                                                                 : Dims{dim};
  }
};

namespace {

/// The quotient, if the divisor divides the term exactly. Its coefficient is positive.
std::optional<DimTerm> divide_exactly(DimTerm term, const DimTerm& divisor) {
  if (term.coefficient % divisor.coefficient != 0) {
    return std::nullopt;
  }
  term.coefficient /= divisor.coefficient;
  for (const AtomPointer& factor : divisor.factors) {
    const auto match = std::ranges::find(term.factors, factor->key, &DimAtom::key);
    if (match == term.factors.end()) {
      return std::nullopt;
    }
    term.factors.erase(match);
  }
  return term;
}

bool at_most(const Dim& a, const Dim& b) {
  if (a.is_known() && b.is_known()) {
    return a.value() <= b.value();
  }
  if ((b.is_known() && b.value() >= kAboveAnySize) ||
      (a.is_known() && a.value() <= -kAboveAnySize)) {
    return true;
  }
  // A difference that could not be worked out is a fresh symbol, which proves nothing.
  const Dim difference = b - a;
  return difference.is_non_negative() && a + difference == b;
}

std::optional<Dim> broadcast_one(const Dim& a, const Dim& b) {
  if (a == b || b == 1) {
    return a;
  }
  if (a == 1) {
    return b;
  }
  if (a.is_known() && b.is_known()) {
    return std::nullopt;
  }
  if (a.is_known() || b.is_known()) {
    return a.is_known() ? a : b;
  }
  Dims operands = Algebra::broadcast_operands(a);
  for (const Dim& operand : Algebra::broadcast_operands(b)) {
    if (std::ranges::find(operands, operand) == operands.end()) {
      operands.push_back(operand);
    }
  }
  DimAtom atom = Algebra::symmetric("broadcast", operands, true);
  atom.broadcast_of = std::move(operands);
  return Algebra::atom(std::move(atom));
}

}  // namespace

Dim Dim::unknown() {
  static std::atomic<uint64_t> next_symbol = 0;
  return Algebra::atom({text("s{}", next_symbol++)});
}

bool Dim::is_non_negative() const {
  const auto non_negative = [](const DimTerm& term) {
    return term.coefficient >= 0 && std::ranges::all_of(term.factors, &DimAtom::non_negative);
  };
  return constant_ >= 0 && (is_known() || std::ranges::all_of(terms_->terms, non_negative));
}

std::string Dim::key() const {
  return std::to_string(constant_) + (terms_ ? terms_->key : "");
}

bool operator==(const Dim& a, const Dim& b) {
  return a.constant_ == b.constant_ &&
         (a.terms_ == b.terms_ || (a.terms_ && b.terms_ && a.terms_->key == b.terms_->key));
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_known() && b.is_known()) {
    const auto sum = checked_add(a.value(), b.value());
    return sum ? Dim(*sum) : Dim::unknown();
  }
  std::vector<DimTerm> terms = Algebra::terms(a);
  std::ranges::move(Algebra::terms(b), std::back_inserter(terms));
  return Algebra::sum(std::move(terms));
}

Dim operator-(const Dim& a, const Dim& b) {
  return a + b * -1;
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_known() && b.is_known()) {
    const auto product = checked_multiply(a.value(), b.value());
    return product ? Dim(*product) : Dim::unknown();
  }
  std::vector<DimTerm> terms;
  for (const DimTerm& left : Algebra::terms(a)) {
    for (const DimTerm& right : Algebra::terms(b)) {
      DimTerm& term = terms.emplace_back();
      if (__builtin_mul_overflow(left.coefficient, right.coefficient, &term.coefficient)) {
        return Dim::unknown();
      }
      std::ranges::merge(left.factors, right.factors, std::back_inserter(term.factors), {},
                         &DimAtom::key, &DimAtom::key);
    }
  }
  return Algebra::sum(std::move(terms));
}

Dim floor_div(const Dim& dividend, const Dim& divisor) {
  require(!divisor.is_known() || divisor.value() > 0, "cannot divide a size by {}", divisor);
  if (dividend.is_known() && divisor.is_known()) {
    return floor_div(dividend.value(), divisor.value());
  }
  // floor((q * d + r) / d) is q + floor(r / d), so only the remainder needs an atom.
  std::vector<DimTerm> quotient;
  std::vector<DimTerm> remainder;
  const std::vector<DimTerm> by = Algebra::terms(divisor);
  for (const DimTerm& term : Algebra::terms(dividend)) {
    if (divisor.is_known() && term.factors.empty()) {
      const int64_t rest = term.coefficient % divisor.value();
      quotient.push_back({floor_div(term.coefficient, divisor.value()), {}});
      remainder.push_back({rest < 0 ? rest + divisor.value() : rest, {}});
    } else if (const auto part = by.size() == 1 && by[0].coefficient > 0
                                     ? divide_exactly(term, by[0])
                                     : std::nullopt) {
      quotient.push_back(*part);
    } else {
      remainder.push_back(term);
    }
  }
  const Dim rest = Algebra::sum(std::move(remainder));
  if (rest == 0 || (rest.is_known() && divisor.is_known())) {
    return Algebra::sum(std::move(quotient));
  }
  const std::string key = text("<floor({})({})>", rest.key(), divisor.key());
  return Algebra::sum(std::move(quotient)) +
         Algebra::atom({key, rest.is_non_negative() && divisor.is_non_negative()});
}

Dim ceil_div(const Dim& dividend, const Dim& divisor) {
  return floor_div(dividend - 1, divisor) + 1;
}

Dim min(const Dim& a, const Dim& b) {
  if (at_most(a, b)) {
    return a;
  }
  const bool non_negative = a.is_non_negative() && b.is_non_negative();
  return at_most(b, a) ? b : Algebra::atom(Algebra::symmetric("min", {a, b}, non_negative));
}

Dim max(const Dim& a, const Dim& b) {
  if (at_most(a, b)) {
    return b;
  }
  const bool non_negative = a.is_non_negative() || b.is_non_negative();
  return at_most(b, a) ? a : Algebra::atom(Algebra::symmetric("max", {a, b}, non_negative));
}

Dim product(std::span<const Dim> dims) {
  Dim result = 1;
  for (const Dim& dim : dims) {
    result = result * dim;
  }
  return result;
}

bool compatible(const Dim& a, const Dim& b) {
  return !a.is_known() || !b.is_known() || a.value() == b.value();
}

bool compatible(std::span<const Dim> a, std::span<const Dim> b) {
  return std::ranges::equal(a, b, [](const Dim& x, const Dim& y) { return compatible(x, y); });
}

Dims broadcast(std::span<const Dim> a, std::span<const Dim> b) {
  const auto [shorter, longer] = a.size() < b.size() ? std::pair(a, b) : std::pair(b, a);
  Dims result(longer.begin(), longer.end());
  const size_t lead = longer.size() - shorter.size();
  for (size_t axis = 0; axis < shorter.size(); ++axis) {
    std::optional<Dim> size = broadcast_one(longer[lead + axis], shorter[axis]);
    if (!size) {
      fail(ErrorCode::kInvalidArgument, "cannot broadcast {} with {}", Dims(a.begin(), a.end()),
           Dims(b.begin(), b.end()));
    }
    result[lead + axis] = std::move(*size);
  }
  return result;
}

Dims to_dims(std::span<const int64_t> values) {
  return {values.begin(), values.end()};
}

Dims unknown_dims(size_t rank) {
  require(rank <= kMostDimensions, "a tensor has {} dimensions, but the limit is {}", rank,
          kMostDimensions);
  Dims dims(rank);
  std::ranges::generate(dims, Dim::unknown);
  return dims;
}

std::optional<Shape> to_shape(std::span<const Dim> dims) {
  Shape shape;
  for (const Dim& dim : dims) {
    if (!dim.is_known()) {
      return std::nullopt;
    }
    shape.push_back(dim.value());
  }
  return shape;
}

std::string to_string(const Dim& dim) {
  return dim.is_known() ? std::to_string(dim.value()) : "?";
}

std::string to_string(const Dims& dims) {
  std::string result;
  for (const Dim& dim : dims) {
    result += (result.empty() ? "" : ",") + to_string(dim);
  }
  return "[" + result + "]";
}

}  // namespace ferrule
