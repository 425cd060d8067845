#pragma once

#include "ops/builder.h"

namespace ferrule {

/// The values as [count, 1, ..., 1], with `ones` ones.
inline Value* column(Builder& builder, Value* values, size_t ones) {
  Shape shape(ones + 1, 1);
  shape[0] = -1;
  return builder.add("Reshape", {values, builder.integers(shape)});
}

}  // namespace ferrule
