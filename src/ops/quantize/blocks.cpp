#include "ops/quantize/blocks.h"

#include <algorithm>
#include <array>
#include <bit>

#include "ops/linear/batches.h"
#include "ops/linear/product.h"
#include "ops/operator.h"
#include "support/integers.h"

namespace ferrule {
namespace {

/// An attribute that is small enough for the product of two not to overflow.
int64_t size_attribute(const Attributes& attributes, std::string_view name) {
  const int64_t size = attributes.integer(name);
  require(size > 0 && size < (1 << 30), "{} cannot be {}", name, size);
  return size;
}

int64_t checked_block(int64_t block) {
  require(block >= 16 && block < (1 << 30) && std::has_single_bit(static_cast<uint64_t>(block)),
          "block_size should be a power of two from 16 on, but is {}", block);
  return block;
}

int64_t code_bits(const Attributes& attributes) {
  const int64_t bits = attributes.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) {
    refuse("codes of {} bits are not implemented: only those of 2, 4 and 8", bits);
  }
  return bits;
}

/// Quantisers differ in the shapes that they give these inputs, so only the count is checked.
void require_count(const InferContext& node, size_t input, std::string_view what, int64_t count) {
  if (node.has_input(input)) {
    require(compatible(product(node.shape(input)), count),
            "expected {} elements of {}, but got shape {}", count, what, node.shape(input));
  }
}

/// The shape of A times a matrix.
Dims product_shape(const InferContext& node, int64_t depth, int64_t columns) {
  return matmul_shape(node.shape(0), Dims{depth, columns});
}

double product_flops(const InferContext& node, int64_t columns) {
  return 2.0 * static_cast<double>(product(node.shape(0)).value()) * static_cast<double>(columns);
}

/// Multiplies the first input by the matrix whose elements are `weight(step of depth, column)`.
template <typename Weight>
void multiply_decoded(const RunContext& node, const Weight& weight) {
  const Tensor& y = node.output(0);
  const ProductSize size = {y.size() / y.dimension(-1), node.input(0).dimension(-1),
                            y.dimension(-1)};
  const auto read = [&](IndexRange depths, IndexRange columns, float* panel) {
    for (int64_t column = 0; column < columns.size(); ++column) {
      for (int64_t step = 0; step < depths.size(); ++step) {
        panel[step * kPanelWidth + column] = weight(depths.begin + step, columns.begin + column);
      }
    }
  };
  for_each_block(node.team(), 1, size, [&](const ProductBlock& block) {
    multiply_panels<float, float>(block, size, {node.input(0).data<float>(), size.depth}, read,
                                  y.data<float>());
  });
}

class MatMulNBits final : public Operator, BlockProductInput {
 public:
  explicit MatMulNBits(const Attributes& attributes)
      : matrix_(BlockMatrix::of_product(attributes)) {
    const int64_t level = attributes.integer("accuracy_level", 0);
    require(level >= 0 && level <= kByteAccuracy, "accuracy_level cannot be {}", level);
    if (attributes.flag("weight_prepacked")) {
      refuse("weights that are packed for another runtime are not implemented");
    }
  }

  void infer(InferContext& node) const override {
    const ElementType element = node.input(kA).element;
    node.require_element(kCodes, {ElementType::kUint8});
    node.require_element(kScales, {element});
    node.require_element(kZeroPoints, {element, ElementType::kUint8});
    node.require_element(kGroups, {ElementType::kInt32});
    node.require_element(kBias, {element});
    node.output(0).shape = product_shape(node, matrix_.length, matrix_.rows);

    const int64_t blocks = matrix_.blocks();
    require_count(node, kCodes, "weights",
                  matrix_.rows * (blocks * matrix_.block * matrix_.bits / 8));
    require_count(node, kScales, "scales", matrix_.rows * blocks);
    const bool is_packed =
        node.has_input(kZeroPoints) && node.input(kZeroPoints).element == ElementType::kUint8;
    require_count(node, kZeroPoints, "zero points",
                  matrix_.rows * (is_packed ? ceil_div(blocks * matrix_.bits, 8) : blocks));
    require_count(node, kBias, "bias", matrix_.rows);
    if (node.has_input(kGroups) &&
        !compatible(product(node.shape(kGroups)), blocks * matrix_.block)) {
      require_count(node, kGroups, "g_idx", matrix_.length);
    }
  }

  void run(RunContext& node) const override {
    const int64_t blocks = matrix_.blocks();
    const std::vector<int64_t> block_at = blocks_by_depth(node);
    const uint8_t* codes = node.input(kCodes).data<uint8_t>();
    const float* scales = node.input(kScales).data<float>();
    const std::vector<float> zeros = node.has_input(kZeroPoints)
                                         ? matrix_.zero_points(node.input(kZeroPoints))
                                         : std::vector<float>();
    const auto middle = static_cast<float>(1 << (matrix_.bits - 1));
    multiply_decoded(node, [&](int64_t step, int64_t column) {
      const int code = packed_code(codes, column * blocks * matrix_.block + step, matrix_.bits);
      const int64_t block = column * blocks + block_at[step];
      return (static_cast<float>(code) - (zeros.empty() ? middle : zeros[block])) * scales[block];
    });
    if (node.has_input(kBias)) {
      const float* bias = node.input(kBias).data<float>();
      float* y = node.output(0).data<float>();
      for (int64_t first = 0; first < node.output(0).size(); first += matrix_.rows) {
        std::transform(bias, bias + matrix_.rows, y + first, y + first, std::plus());
      }
    }
  }

  double flops(const InferContext& node) const override {
    return product_flops(node, matrix_.rows);
  }

 private:
  std::vector<int64_t> blocks_by_depth(const RunContext& node) const {
    const int32_t* groups = node.has_input(kGroups) ? node.input(kGroups).data<int32_t>() : nullptr;
    std::vector<int64_t> blocks(matrix_.length);
    for (int64_t step = 0; step < matrix_.length; ++step) {
      blocks[step] = groups != nullptr ? groups[step] : step / matrix_.block;
      require(blocks[step] >= 0 && blocks[step] < matrix_.blocks(),
              "g_idx names block {}, but there are {}", blocks[step], matrix_.blocks());
    }
    return blocks;
  }

  BlockMatrix matrix_;
};

/// The weights of bitsandbytes: each is a level from a table times its block's largest magnitude.
/// Blocks run on from row to row, and a byte's high bits come first.
class MatMulBnb4 final : public Operator {
 public:
  explicit MatMulBnb4(const Attributes& attributes)
      : depth_(size_attribute(attributes, "K")),
        columns_(size_attribute(attributes, "N")),
        block_(checked_block(attributes.integer("block_size"))),
        kind_(attributes.integer("quant_type")) {
    require(kind_ == 0 || kind_ == 1, "quant_type should be 0 or 1, but is {}", kind_);
    if (!attributes.flag("transB", true)) {
      refuse("transB = 0, which serves training, is not implemented");
    }
    attributes.ignore({"training_mode"});
  }

  void infer(InferContext& node) const override {
    node.require_element(1, {ElementType::kUint8});
    node.require_element(2, {node.input(0).element});
    node.output(0).shape = product_shape(node, depth_, columns_);
    require_count(node, 1, "weights", ceil_div(depth_ * columns_, 2));
    require_count(node, 2, "absmax", ceil_div(depth_ * columns_, block_));
  }

  void run(RunContext& node) const override {
    const uint8_t* codes = node.input(1).data<uint8_t>();
    const float* scales = node.input(2).data<float>();
    const int shift = std::countr_zero(static_cast<uint64_t>(block_));
    const std::array<float, 16>& levels = kind_ == 0 ? kFloatLevels : kNormalLevels;
    multiply_decoded(node, [&](int64_t step, int64_t column) {
      const int64_t index = column * depth_ + step;
      return levels[packed_code(codes, index ^ 1, 4)] * scales[index >> shift];
    });
  }

  double flops(const InferContext& node) const override { return product_flops(node, columns_); }

 private:
  static constexpr std::array<float, 16> kFloatLevels = {
      0.0F,  1 / 192.0F,  2 / 3.0F,  1.0F,  1 / 3.0F,  0.5F,  1 / 6.0F,  0.25F,
      -0.0F, -1 / 192.0F, -2 / 3.0F, -1.0F, -1 / 3.0F, -0.5F, -1 / 6.0F, -0.25F};
  static constexpr std::array<float, 16> kNormalLevels = {
      -1.0F,        -0.6961928F, -0.52507305F, -0.39491749F, -0.28444138F, -0.18477343F,
      -0.09105004F, 0.0F,        0.0795803F,   0.1609302F,   0.2461123F,   0.33791524F,
      0.44070983F,  0.562617F,   0.72295684F,  1.0F};

  int64_t depth_;
  int64_t columns_;
  int64_t block_;
  int64_t kind_;
};

}  // namespace

BlockMatrix BlockMatrix::of_product(const Attributes& attributes) {
  return {.rows = size_attribute(attributes, "N"),
          .length = size_attribute(attributes, "K"),
          .bits = code_bits(attributes),
          .block = checked_block(attributes.integer("block_size"))};
}

int64_t BlockMatrix::blocks() const {
  return ceil_div(length, block);
}

std::vector<float> BlockMatrix::zero_points(const Tensor& given) const {
  if (given.element() != ElementType::kUint8) {
    const std::span<const float> values = given.elements<float>();
    return {values.begin(), values.end()};
  }
  const int64_t count = blocks();
  std::vector<float> values(rows * count);
  for (int64_t row = 0; row < rows; ++row) {
    const uint8_t* bytes = given.data<uint8_t>() + row * ceil_div(count * bits, 8);
    for (int64_t index = 0; index < count; ++index) {
      values[row * count + index] = static_cast<float>(packed_code(bytes, index, bits));
    }
  }
  return values;
}

BlockGatherSettings::BlockGatherSettings(const Attributes& attributes)
    : gather_axis(attributes.integer("gather_axis", 0)),
      quantize_axis(attributes.integer("quantize_axis", 1)),
      bits(code_bits(attributes)),
      block(checked_block(attributes.integer("block_size", 128))) {}

OperatorTable block_product_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = kBlockProduct,
       .create = make<MatMulNBits>,
       .inputs = {3, 6},
       .elements = kFloat32Only},
      {.name = "com.microsoft.MatMulBnb4",
       .create = make<MatMulBnb4>,
       .inputs = {3, 3},
       .elements = kFloat32Only},
  });
  return kTable;
}

}  // namespace ferrule
