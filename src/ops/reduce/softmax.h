#pragma once

#include <string_view>

#include "ops/builder.h"

namespace ferrule {

/// Adds Softmax, LogSoftmax or Hardmax as it was before opset 13: over all axes from `axis` on.
Value* add_flattening(Builder& builder, std::string_view op, Value* input, int64_t axis);

}  // namespace ferrule
