#pragma once

#include <cstdint>

#include "cpu/compiler.h"

namespace ferrule::cpu {

/// A [depth, columns] matrix in the form of `kernels::pack_gemm`.
struct PackedFloats {
  int64_t depth;
  int64_t columns;
  WeightStore::Block memory;

  const float* data() const { return reinterpret_cast<const float*>(memory.get()); }
};

/// Whether the node is a MatMul or a Gemm by a constant matrix that the kernels take.
bool has_tuned_floats(const Compiler& compiler, const Node& node);

PackedFloats pack_product_floats(const Compiler& compiler, const Node& product);

}  // namespace ferrule::cpu
