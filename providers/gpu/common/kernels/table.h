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

/// The input, which must be of a float type.
Operand float_input(const Node& node, size_t position);

/// A size that shapes a kernel's code, and so must be known when that is written.
int64_t fixed_size(const Size& size, std::string_view what);

/// Those that are there.
std::vector<Operand> given(std::initializer_list<std::optional<Operand>> operands);

}  // namespace ferrule::gpu
