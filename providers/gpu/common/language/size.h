#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "common/nodes.h"

namespace ferrule::gpu {

/// The values of a partition as `bind` gets them, with every shape known.
class Binding {
 public:
  /// Thrown by a binding that has no values.
  struct NotYet {};

  explicit Binding(std::span<const HostValue* const> values = {}) : values_(values) {}

  const HostValue& operator[](size_t value) const {
    return values_.empty() ? throw NotYet() : *values_[value];
  }

 private:
  std::span<const HostValue* const> values_;
};

/// An integer that the host works out when a partition is bound, if it does not know it already. A
/// kernel gets it as a parameter, so new sizes compile nothing.
class Size {
 public:
  using Rule = std::function<int64_t(const Binding&)>;

  Size(int64_t known = 0);
  explicit Size(Rule rule);

  /// Known at once, if the rule does not look at the binding.
  static Size folded(Rule rule);

  std::optional<int64_t> known() const;
  bool is(int64_t value) const { return known() == value; }

  int64_t operator()(const Binding& binding) const;

  /// Copies of a size have the same one.
  const void* identity() const { return state_.get(); }

 private:
  struct State {
    int64_t value;
    Rule rule;
  };

  std::shared_ptr<const State> state_;
};

/// Whether the two are equal in every binding. They may be, even if this says no.
bool is_same(const Size& a, const Size& b);

Size combine(const Size& a, const Size& b, int64_t (*function)(int64_t, int64_t));

Size operator+(const Size& a, const Size& b);
Size operator-(const Size& a, const Size& b);
Size operator*(const Size& a, const Size& b);

/// These two round down and up, and give 0 where the divisor is 0, as it may be for empty tensors.
Size operator/(const Size& a, const Size& b);
Size groups_of(const Size& count, const Size& group);

/// 1 or 0, to multiply a count of groups with.
Size is_at_most(const Size& a, const Size& b);

using Shape = std::vector<Size>;

Size count_of(std::span<const Size> sizes);
bool is_same(const Shape& a, const Shape& b);

}  // namespace ferrule::gpu
