#include "kernels/table.h"

#include <algorithm>

#include "common/failure.h"

namespace ferrule::gpu {

Lower find_operator(std::string_view op) {
  for (const OperatorTable table :
       {attention_operators(), convolution_operators(), elementwise_operators(),
        indexing_operators(), matmul_operators(), movement_operators(), normalization_operators(),
        pooling_operators(), quantized_operators(), ranking_operators(), reduction_operators(),
        resize_operators()}) {
    if (const auto row = std::ranges::find(table, op, &OperatorRow::op); row != table.end()) {
      return row->lower;
    }
  }
  return nullptr;
}

Operand float_input(const Node& node, size_t position) {
  Operand input = node.input(position);
  decline_unless(input.type() == Type::kF32, "it has the operator only for floats");
  return input;
}

int64_t fixed_size(const Size& size, std::string_view what) {
  if (!size.known()) {
    throw Failure(FERRULE_UNSUPPORTED, "{} is not known before it runs", what);
  }
  return *size.known();
}

std::vector<Operand> given(std::initializer_list<std::optional<Operand>> operands) {
  std::vector<Operand> present;
  for (const std::optional<Operand>& operand : operands) {
    if (operand) {
      present.push_back(*operand);
    }
  }
  return present;
}

}  // namespace ferrule::gpu
