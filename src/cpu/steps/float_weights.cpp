// Packs the float weights of products. Embeddings that are tied to an output layer are gathered
// from its packed weights, so that they are held once.

#include "cpu/steps/float_weights.h"

#include <algorithm>

#include "cpu/steps/packed_gather.h"
#include "cpu/steps/steps.h"
#include "kernels/gemm.h"
#include "ops/movement/arguments.h"

namespace ferrule::cpu {
namespace {

/// A smaller table is not worth a slower gather.
constexpr size_t kLeastTiedBytes = 1 << 20;

struct ProductWeights {
  kernels::MatrixView view;
  int64_t depth;
  int64_t columns;
};

ProductWeights weights_of(const Compiler& compiler, const Node& product) {
  const Tensor& weights = *compiler.weight(product.input(1));
  const int64_t height = weights.shape()[0];
  const int64_t width = weights.shape()[1];
  return product.attributes.flag("transB")
             ? ProductWeights{{weights.data<float>(), 1, width}, width, height}
             : ProductWeights{{weights.data<float>(), width, 1}, height, width};
}

/// Whether the rows of the table are the columns of the product's weights.
bool is_tied(const Compiler& compiler, const Tensor& table, const Node& product) {
  if (!has_tuned_floats(compiler, product)) {
    return false;
  }
  const ProductWeights weights = weights_of(compiler, product);
  return table.shape() == Shape{weights.columns, weights.depth} &&
         kernels::same_elements(weights.view, {table.data<float>(), 1, weights.depth},
                                weights.depth, weights.columns);
}

}  // namespace

bool has_tuned_floats(const Compiler& compiler, const Node& node) {
  const Tensor* weights = compiler.weight(node.input(1));
  return (node.op == "MatMul" || node.op == "Gemm") && weights != nullptr && weights->rank() == 2 &&
         weights->element() == ElementType::kFloat32 && !node.attributes.flag("transA");
}

PackedFloats pack_product_floats(const Compiler& compiler, const Node& product) {
  const ProductWeights weights = weights_of(compiler, product);
  const kernels::Kernels& simd = compiler.simd();
  const auto pack = [&](float* data) {
    kernels::pack_gemm(simd, compiler.team(), weights.view, weights.depth, weights.columns, data);
  };
  return {weights.depth, weights.columns,
          compiler.packed(*compiler.weight(product.input(1)),
                          product.attributes.flag("transB") ? "gemm transposed" : "gemm",
                          kernels::packed_gemm_bytes(simd, weights.depth, weights.columns), pack)};
}

MaybeStep tied_gather_step(const Compiler& compiler, const Node& node) {
  const Tensor* table = compiler.weight(node.input(0));
  if (table == nullptr || table->rank() != 2 || !is_float32(node.input(0)) ||
      table->bytes() < kLeastTiedBytes || node.attributes.integer("axis", 0) != 0) {
    return std::nullopt;
  }
  const auto product = std::ranges::find_if(
      compiler.nodes(), [&](const Node* other) { return is_tied(compiler, *table, *other); });
  if (product == compiler.nodes().end()) {
    return std::nullopt;
  }
  const PackedFloats packed = pack_product_floats(compiler, **product);
  return packed_gather_step("tied gather", node, packed.depth,
                            [&simd = compiler.simd(), packed](int64_t index, float* row) {
                              kernels::unpack_gemm_column(simd, packed.data(), packed.depth,
                                                          resolve_index(index, packed.columns),
                                                          row);
                            });
}

}  // namespace ferrule::cpu
