#pragma once

#include <span>
#include <string_view>

#include "plan/lowering.h"
#include "plan/node.h"

namespace ferrule::gpu {

struct OperatorRow {
  std::string_view op;
  Lower lower;
};

using OperatorTable = std::span<const OperatorRow>;

// Each is in the file of its name.
OperatorTable attention_operators();
OperatorTable convolution_operators();
OperatorTable elementwise_operators();
OperatorTable indexing_operators();
OperatorTable matmul_operators();
OperatorTable movement_operators();
OperatorTable normalization_operators();
OperatorTable pooling_operators();
OperatorTable quantized_operators();
OperatorTable ranking_operators();
OperatorTable reduction_operators();
OperatorTable resize_operators();

/// Null if there is no kernel for it.
Lower find_operator(std::string_view op);

}  // namespace ferrule::gpu
