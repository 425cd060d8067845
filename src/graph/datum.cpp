#include "graph/datum.h"

#include <algorithm>
#include <array>

#include "base/error.h"

namespace ferrule {

std::string to_string(Kind kind) {
  static constexpr std::array kNames = {"an empty optional", "a tensor", "a sequence", "a map"};
  return kNames[static_cast<size_t>(kind)];
}

Datum::Datum(Kind kind, std::vector<Datum> items)
    : kind_(kind), items_(std::make_shared<std::vector<Datum>>(std::move(items))) {}

Datum Datum::sequence(std::vector<Datum> items) {
  return {Kind::kSequence, std::move(items)};
}

Datum Datum::map(Tensor keys, Tensor values) {
  require(keys.rank() == 1 && keys.shape() == values.shape(),
          "a map needs as many keys as values, got shapes {} and {}", keys.shape(), values.shape());
  return {Kind::kMap, {std::move(keys), std::move(values)}};
}

bool Datum::is_sole_owner() const {
  if (!items_) {
    return kind_ == Kind::kNone || tensor_.buffer().use_count() == 1;
  }
  return items_.use_count() == 1 &&
         (kind_ == Kind::kMap || std::ranges::all_of(*items_, &Datum::is_sole_owner));
}

Datum Datum::clone() const {
  if (!items_) {
    return kind_ == Kind::kTensor ? Datum(tensor_.clone()) : Datum();
  }
  std::vector<Datum> copies;
  copies.reserve(items_->size());
  for (const Datum& item : *items_) {
    copies.push_back(item.clone());
  }
  return {kind_, std::move(copies)};
}

void Datum::fail_kind(Kind expected) const {
  fail(ErrorCode::kInvalidArgument, "expected {}, got {}", expected, kind_);
}

}  // namespace ferrule
