#pragma once

#include <cstddef>
#include <utility>

#include "ops/builder.h"
#include "ops/operator.h"

namespace ferrule {

/// Adds a copy of a node whose first `count` inputs are cast to `element`. Lowering rare element
/// types this way spares a kernel an instantiation for each.
inline Value* computed_as(Builder& builder, const Node& node, ElementType element,
                          size_t count = kAnyNumber) {
  Values inputs = node.inputs();
  for (size_t index = 0; index < inputs.size() && index < count; ++index) {
    if (inputs[index] != nullptr) {
      inputs[index] = builder.cast(inputs[index], element);
    }
  }
  return builder.add(node.op, std::move(inputs), node.attributes.passed_on());
}

/// The type in which elements other than float32 and float64 are interpolated.
inline ElementType interpolated_as(ElementType element) {
  if (!(kIntegers | kBools | kNarrowFloats).has(element)) {
    refuse("elements of type {} cannot be interpolated: only mode \"nearest\" takes them", element);
  }
  return kNarrowFloats.has(element) ? ElementType::kFloat32 : ElementType::kFloat64;
}

}  // namespace ferrule
