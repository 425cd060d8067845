// Packs weights that are quantised in blocks. A table of embeddings is packed as the weights of a
// product are, so a model whose output layer is tied to it holds them once.

#include "cpu/steps/block_weights.h"

#include <algorithm>

#include "cpu/steps/packed_gather.h"
#include "cpu/steps/steps.h"
#include "ops/movement/arguments.h"
#include "ops/quantize/blocks.h"
#include "support/integers.h"

namespace ferrule::cpu {
namespace {

bool is_absent_or_constant(const Compiler& compiler, const Value* value) {
  return value == nullptr || compiler.weight(value) != nullptr;
}

/// In a body, a node that does not fit its constants is kept for a run to report.
bool fits(const Compiler& compiler, const BlockMatrix& matrix, const Value* codes,
          const Value* scales, const Value* zeros) {
  const auto holds = [&](const Value* value, ElementType element, int64_t per_row) {
    const Tensor* data = compiler.weight(value);
    return data != nullptr && data->element() == element && data->size() == matrix.rows * per_row;
  };
  const int64_t blocks = matrix.blocks();
  return (matrix.bits == 4 || matrix.bits == 8) && matrix.rows > 0 && blocks > 0 &&
         holds(codes, ElementType::kUint8, blocks * matrix.block * matrix.bits / 8) &&
         holds(scales, ElementType::kFloat32, blocks) &&
         (zeros == nullptr || holds(zeros, ElementType::kFloat32, blocks) ||
          holds(zeros, ElementType::kUint8, ceil_div(blocks * matrix.bits, 8)));
}

/// The store tells weights apart by shape too, so each gets one that does not depend on its reader.
std::unique_ptr<PackedBlocks> pack_blocks(const Compiler& compiler, const BlockMatrix& matrix,
                                          const Value* codes, const Value* scales,
                                          const Value* zeros) {
  const kernels::Kernels& simd = compiler.simd();
  const kernels::BlockShape shape = {matrix.length, matrix.rows, matrix.bits, matrix.block};
  auto packed = std::make_unique<PackedBlocks>();
  const auto keep = [&](const Tensor& source, std::string_view form, size_t bytes,
                        FunctionRef<void(float*)> pack) {
    const Tensor by_row = source.reshaped({matrix.rows, source.size() / matrix.rows});
    packed->memory.push_back(compiler.packed(by_row, form, bytes, pack));
    return reinterpret_cast<const float*>(packed->memory.back().get());
  };
  const auto table = [&](const Tensor& values) {
    const bool halved = kernels::can_be_halved(values.elements<float>());
    const auto pack = [&](float* data) {
      kernels::pack_block_table(simd, compiler.team(), shape, halved, values.data<float>(), data);
    };
    const size_t bytes = kernels::packed_block_table_bytes(simd, shape, halved);
    return kernels::BlockTable{keep(values, "block table", bytes, pack), halved};
  };

  const Tensor& given = *compiler.weight(codes);
  packed->weights.shape = shape;
  packed->weights.codes =
      keep(given, matrix.bits == 4 ? "4-bit codes" : "8-bit codes",
           kernels::packed_block_codes_bytes(simd, shape), [&](float* data) {
             kernels::pack_block_codes(simd, compiler.team(), shape, given.data<uint8_t>(), data);
           });
  packed->weights.scales = table(*compiler.weight(scales));
  if (zeros != nullptr) {
    packed->weights.zeros = table(Tensor::list<float>(matrix.zero_points(*compiler.weight(zeros))));
  }
  return packed;
}

}  // namespace

bool has_tuned_blocks(const Compiler& compiler, const Node& product) {
  using In = BlockProductInput;
  return product.input(In::kGroups) == nullptr &&
         is_absent_or_constant(compiler, product.input(In::kBias)) &&
         fits(compiler, BlockMatrix::of_product(product.attributes), product.input(In::kCodes),
              product.input(In::kScales), product.input(In::kZeroPoints));
}

std::unique_ptr<PackedBlocks> pack_product_blocks(const Compiler& compiler, const Node& product) {
  using In = BlockProductInput;
  return pack_blocks(compiler, BlockMatrix::of_product(product.attributes),
                     product.input(In::kCodes), product.input(In::kScales),
                     product.input(In::kZeroPoints));
}

MaybeStep block_gather_step(const Compiler& compiler, const Node& node) {
  using In = BlockGatherInput;
  const BlockGatherSettings settings(node.attributes);
  const Value* codes = node.input(In::kCodes);
  const Tensor* table = compiler.weight(codes);
  if (table == nullptr || table->rank() != 2 || settings.gather_axis % 2 != 0 ||
      settings.quantize_axis % 2 == 0) {
    return std::nullopt;
  }
  const BlockMatrix matrix = {table->shape()[0], table->shape()[1] * 8 / settings.bits,
                              settings.bits, settings.block};
  const Value* scales = node.input(In::kScales);
  const Value* zeros = node.input(In::kZeroPoints);
  if (!fits(compiler, matrix, codes, scales, zeros)) {
    return std::nullopt;
  }
  const std::shared_ptr<const PackedBlocks> packed =
      pack_blocks(compiler, matrix, codes, scales, zeros);
  const auto read = [&simd = compiler.simd(), packed, matrix](int64_t index, float* row) {
    if (index < -matrix.rows || index >= matrix.rows) {
      std::fill_n(row, matrix.length, 0.0F);
    } else {
      kernels::decode_block_column(simd, packed->weights, resolve_index(index, matrix.rows), row);
    }
  };
  return packed_gather_step("block gather", node, matrix.length, read);
}

}  // namespace ferrule::cpu
