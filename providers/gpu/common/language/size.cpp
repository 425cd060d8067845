#include "language/size.h"

#include <algorithm>
#include <utility>

#include "support/integers.h"

namespace ferrule::gpu {

Size::Size(int64_t known) : state_(std::make_shared<State>(State{known, nullptr})) {}

Size::Size(Rule rule) : state_(std::make_shared<State>(State{0, std::move(rule)})) {}

Size Size::folded(Rule rule) {
  try {
    return rule(Binding());
  } catch (const Binding::NotYet&) {
    return Size(std::move(rule));
  }
}

std::optional<int64_t> Size::known() const {
  return state_->rule ? std::nullopt : std::optional(state_->value);
}

int64_t Size::operator()(const Binding& binding) const {
  return state_->rule ? state_->rule(binding) : state_->value;
}

bool is_same(const Size& a, const Size& b) {
  return a.identity() == b.identity() || (a.known() && a.known() == b.known());
}

Size combine(const Size& a, const Size& b, int64_t (*function)(int64_t, int64_t)) {
  if (a.known() && b.known()) {
    return function(*a.known(), *b.known());
  }
  return Size([=](const Binding& binding) { return function(a(binding), b(binding)); });
}

// A result that overflows stays too large for a kernel's parameter, which binding reports.

Size operator+(const Size& a, const Size& b) {
  if (a.is(0) || b.is(0)) {
    return a.is(0) ? b : a;
  }
  return combine(a, b, [](int64_t x, int64_t y) { return checked_add(x, y).value_or(INT64_MAX); });
}

Size operator-(const Size& a, const Size& b) {
  return a + b * -1;
}

Size operator*(const Size& a, const Size& b) {
  if (a.is(1) || b.is(0)) {
    return b;
  }
  if (b.is(1) || a.is(0)) {
    return a;
  }
  return combine(a, b,
                 [](int64_t x, int64_t y) { return checked_multiply(x, y).value_or(INT64_MAX); });
}

Size operator/(const Size& a, const Size& b) {
  return b.is(1) ? a
                 : combine(a, b, [](int64_t x, int64_t y) { return y > 0 ? floor_div(x, y) : 0; });
}

Size groups_of(const Size& count, const Size& group) {
  return combine(count, group, [](int64_t x, int64_t y) { return y > 0 ? ceil_div(x, y) : 0; });
}

Size is_at_most(const Size& a, const Size& b) {
  return combine(a, b, [](int64_t x, int64_t y) -> int64_t { return x <= y ? 1 : 0; });
}

Size count_of(std::span<const Size> sizes) {
  Size count = 1;
  for (const Size& size : sizes) {
    count = count * size;
  }
  return count;
}

bool is_same(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](const Size& x, const Size& y) { return is_same(x, y); });
}

}  // namespace ferrule::gpu
