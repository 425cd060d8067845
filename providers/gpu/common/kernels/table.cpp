#include "kernels/table.h"

#include <algorithm>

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

}  // namespace ferrule::gpu
