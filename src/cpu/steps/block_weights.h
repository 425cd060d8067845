#pragma once

#include <memory>
#include <vector>

#include "cpu/compiler.h"
#include "kernels/block_weights.h"

namespace ferrule::cpu {

/// Block weights in the kernels' form, and the memory that holds them.
struct PackedBlocks {
  kernels::BlockWeights weights;
  std::vector<WeightStore::Block> memory;
};

/// Whether the kernels take the weights of this MatMulNBits.
bool has_tuned_blocks(const Compiler& compiler, const Node& product);

std::unique_ptr<PackedBlocks> pack_product_blocks(const Compiler& compiler, const Node& product);

}  // namespace ferrule::cpu
