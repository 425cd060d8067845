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

ProductWeights weights_of(const Tensor& matrix, bool is_transposed) {
  const int64_t height = matrix.shape()[0];
  const int64_t width = matrix.shape()[1];
  return is_transposed ? ProductWeights{{matrix.data<float>(), 1, width}, width, height}
                       : ProductWeights{{matrix.data<float>(), width, 1}, height, width};
}

/// Whether the rows of the table are the columns of the product's weights.
bool is_tied(const Compiler& compiler, const Tensor& table, const Node& product) {
  if (!has_tuned_floats(compiler, product)) {
    return false;
  }
  const ProductWeights weights =
      weights_of(*compiler.weight(product.input(1)), product.attributes.flag("transB"));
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

PackedFloats pack_floats(const Compiler& compiler, const Tensor& matrix, bool is_transposed) {
  const ProductWeights weights = weights_of(matrix, is_transposed);
  const kernels::Kernels& simd = compiler.simd();
  const std::span<const float> all(matrix.data<float>(), matrix.size());
  const kernels::GemmPacking packing{weights.depth, weights.columns,
                                     kernels::best_weight_type(simd, compiler.team(), all)};
  const auto pack = [&](float* data) {
    kernels::pack_gemm(simd, compiler.team(), weights.view, packing, data);
  };
  return {packing, compiler.packed(matrix, is_transposed ? "gemm transposed" : "gemm",
                                   kernels::packed_gemm_bytes(simd, packing), pack)};
}

PackedFloats pack_product_floats(const Compiler& compiler, const Node& product) {
  return pack_floats(compiler, *compiler.weight(product.input(1)),
                     product.attributes.flag("transB"));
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
  const auto read_row = [&simd = compiler.simd(), packed](int64_t index, float* row) {
    kernels::unpack_gemm_column(simd, packed.data(), packed.packing,
                                resolve_index(index, packed.packing.columns), row);
  };
  return packed_gather_step("tied gather", node, packed.packing.depth, read_row);
}

}  // namespace ferrule::cpu
