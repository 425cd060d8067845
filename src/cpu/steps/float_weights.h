#pragma once

#include <cstdint>

#include "cpu/compiler.h"
#include "kernels/gemm.h"

namespace ferrule::cpu {

/// A matrix from `kernels::pack_gemm`.
struct PackedFloats {
  kernels::GemmPacking packing;
  WeightStore::Block memory;

  const float* data() const { return reinterpret_cast<const float*>(memory.get()); }

  /// A product by it, of dense matrices, without its rows and operands.
  kernels::Gemm product() const {
    return {.columns = packing.columns,
            .depth = packing.depth,
            .a_stride = packing.depth,
            .weights = data(),
            .c_stride = packing.columns,
            .weight_type = packing.type};
  }
};

/// Packs a float32 matrix that is [depth, columns], or if `is_transposed` [columns, depth].
PackedFloats pack_floats(const Compiler& compiler, const Tensor& matrix, bool is_transposed);

/// Whether the node is a MatMul or a Gemm by a constant matrix that the kernels take.
bool has_tuned_floats(const Compiler& compiler, const Node& node);

PackedFloats pack_product_floats(const Compiler& compiler, const Node& product);

}  // namespace ferrule::cpu
