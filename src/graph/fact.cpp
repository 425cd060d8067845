#include "graph/fact.h"

#include <utility>

namespace ferrule {

Type type_of(const Tensor& tensor) {
  return {tensor.element(), to_dims(tensor.shape())};
}

Fact Fact::of(Tensor tensor) {
  Type type = type_of(tensor);
  return {.type = std::move(type), .constant = std::move(tensor)};
}

std::optional<Dims> Fact::integers() const {
  if (!constant) {
    return contents;
  }
  const bool small = constant.size() <= static_cast<int64_t>(kMostContents);
  if (small && (kSignedIntegers | kBools).has(constant.element())) {
    return to_dims(constant.integers());
  }
  return std::nullopt;
}

}  // namespace ferrule
