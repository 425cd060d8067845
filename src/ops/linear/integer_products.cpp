// Exact products of 8-bit integers. They are computed in float32, which every machine multiplies
// quickly: a panel's share of a sum is a whole number that float32 holds exactly, and the shares
// are added as integers.

#include <array>

#include "ops/linear/batches.h"
#include "ops/linear/product.h"
#include "ops/nn/convolution.h"
#include "ops/nn/image.h"
#include "ops/operator.h"
#include "ops/strided_walk.h"

namespace ferrule {
namespace {

static_assert(kPanelDepth * 255 * 255 < (1 << 24));

/// Inputs 0 and 1 are the operands, and inputs 2 and 3 their optional zero points.
void check_elements(InferContext& node) {
  node.output(0).element = ElementType::kInt32;
  for (const size_t index : {0, 1}) {
    const ElementType element = node.input(index).element;
    node.require_element(index, kBytes);
    node.require_element(index + 2, {element});
  }
}

/// The shape of an operand's zero point if it has one, with other than one value, and is known.
std::optional<Dims> per_channel_shape(const InferContext& node, size_t operand) {
  if (!node.has_input(operand + 2)) {
    return std::nullopt;
  }
  const Dims& shape = node.shape(operand + 2);
  return compatible(product(shape), 1) ? std::nullopt : std::optional(shape);
}

/// An operand's zero point, of rank 0 if it has one value.
Tensor zero_point(const RunContext& node, size_t operand) {
  static constexpr uint8_t kZero = 0;
  if (!node.has_input(operand + 2)) {
    return Tensor::borrow(node.input(operand).element(), {}, const_cast<uint8_t*>(&kZero));
  }
  const Tensor& zero = node.input(operand + 2);
  return zero.size() == 1 ? zero.reshaped({}) : zero;
}

/// `x - zero`, broadcast, as float32.
Tensor centred(Team& team, const Tensor& x, const Tensor& zero) {
  Tensor result(ElementType::kFloat32, x.shape());
  const StridedWalk walk = StridedWalk::broadcasting(result, {&zero});
  dispatch<kBytes>(x.element(), [&]<typename T>() {
    walk.for_each_run(team, 1, [&, step = walk.step(0)](const StridedWalk::Run& run) {
      const T* in = x.data<T>() + run.output;
      const T* zeros = zero.data<T>() + run.operands[0];
      float* out = result.data<float>() + run.output;
      for (int64_t index = 0; index < run.length; ++index) {
        out[index] = static_cast<float>(in[index] - zeros[step == 0 ? 0 : index]);
      }
    });
  });
  return result;
}

class MatMulInteger final : public Operator {
 public:
  void infer(InferContext& node) const override {
    check_elements(node);
    node.output(0).shape = matmul_shape(node.shape(0), node.shape(1));
    for (const size_t operand : {0, 1}) {
      if (const std::optional<Dims> shape = per_channel_shape(node, operand)) {
        check_zero_point(*shape, node.shape(operand), operand == 0);
      }
    }
  }

  void run(RunContext& node) const override {
    const Tensor a_zero = zero_point(node, 0);
    const Tensor a = centred(node.team(), node.input(0),
                             a_zero.rank() == 1 ? a_zero.reshaped({a_zero.size(), 1}) : a_zero);
    const Tensor& b = node.input(1);
    const Tensor b_zero = zero_point(node, 1);
    const MatMulBatches batches(a.shape(), b.shape());
    const ProductSize size = batches.size();
    const bool per_column = b_zero.rank() > 0 && b_zero.shape().back() > 1;
    dispatch<kBytes>(b.element(), [&]<typename T>() {
      for_each_block(node.team(), batches.count(), size, [&](const ProductBlock& block) {
        const T* matrix = b.data<T>() + batches.b_offset(block.batch) + block.columns.begin;
        const T* zeros = b_zero.data<T>() + batches.offset(block.batch, b_zero.shape());
        std::array<T, kPanelWidth> zero_row;
        for (int64_t column = 0; column < block.columns.size(); ++column) {
          zero_row[column] = zeros[per_column ? block.columns.begin + column : 0];
        }
        const auto read_b = [&](IndexRange depths, IndexRange columns, float* panel) {
          for (int64_t row = depths.begin; row < depths.end; ++row, panel += kPanelWidth) {
            const T* values = matrix + row * size.columns;
            for (int64_t column = 0; column < columns.size(); ++column) {
              panel[column] = static_cast<float>(values[column] - zero_row[column]);
            }
          }
        };
        multiply_panels<float, uint32_t>(
            block, size, {a.data<float>() + batches.a_offset(block.batch), size.depth}, read_b,
            node.output(0).raw<uint32_t>() + batches.result_offset(block.batch));
      });
    });
  }

  double flops(const InferContext& node) const override { return matmul_flops(node); }

 private:
  /// It must broadcast to its operand, and be the same all along the axis that is summed.
  static void check_zero_point(const Dims& given, Dims operand, bool is_left) {
    Dims shape = given;
    if (is_left && shape.size() == 1) {
      shape.emplace_back(1);
    }
    operand[is_left || operand.size() == 1 ? operand.size() - 1 : operand.size() - 2] = 1;
    const auto fits = [](const Dim& size, const Dim& full) {
      return compatible(size, 1) || compatible(size, full);
    };
    require(shape.size() <= operand.size() &&
                std::equal(shape.rbegin(), shape.rend(), operand.rbegin(), fits),
            "a zero point of shape {} has neither one value nor one for each {}", given,
            is_left ? "row of A" : "column of B");
  }
};

class ConvInteger final : public Convolution {
 public:
  explicit ConvInteger(const Attributes& attributes) : Convolution(attributes) {}

  void infer(InferContext& node) const override {
    check_elements(node);
    node.output(0).shape = output_shape(node);
    require(!per_channel_shape(node, 0), "the zero point of the input should have one value");
    if (per_channel_shape(node, 1)) {
      require_per_channel(node, 3, node.shape(1)[0]);
    }
  }

  void run(RunContext& node) const override {
    const Products all = products(node);
    const ProductSize size = all.size;
    const Tensor& x = node.input(0);
    const Tensor x_zero = zero_point(node, 0);
    const Tensor w_zero = zero_point(node, 1);
    const Tensor weights =
        centred(node.team(), node.input(1).reshaped({all.groups * size.rows, size.depth}),
                w_zero.reshaped({w_zero.size(), 1}));
    dispatch<kBytes>(x.element(), [&]<typename T>() {
      for_each_block(node.team(), all.count, size, [&](const ProductBlock& block) {
        const T* planes = x.data<T>() + all.input_offset(block.batch);
        const auto read_patches = [&](IndexRange rows, IndexRange columns, float* panel) {
          all.patches.read_panel(planes, *x_zero.data<T>(), rows, columns, panel);
        };
        multiply_panels<float, uint32_t>(
            block, size, all.filters(weights.data<float>(), block.batch), read_patches,
            node.output(0).raw<uint32_t>() + all.result_offset(block.batch));
      });
    });
  }
};

}  // namespace

OperatorTable integer_product_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "MatMulInteger",
       .create = make<MatMulInteger>,
       .inputs = {2, 4},
       .elements = kBytes},
      {.name = "ConvInteger", .create = make<ConvInteger>, .inputs = {2, 4}, .elements = kBytes},
  });
  return kTable;
}

}  // namespace ferrule
