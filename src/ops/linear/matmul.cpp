// MatMul and Gemm.

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "ops/builder.h"
#include "ops/linear/batches.h"
#include "ops/linear/product.h"
#include "ops/operator.h"
#include "ops/retype.h"
#include "ops/strided_walk.h"

namespace ferrule {
namespace {

constexpr ElementSet kComputed = kFloats | ElementSet{ElementType::kUint32, ElementType::kUint64};
constexpr ElementSet kMultiplied = kComputed | kIndices;

/// Calls `body<T>()` with the type that elements multiply as: unsigned, for an integer.
template <typename Body>
void dispatch_product(ElementType element, const Body& body) {
  if (kIndices.has(element)) {
    element = element == ElementType::kInt32 ? ElementType::kUint32 : ElementType::kUint64;
  }
  dispatch<kComputed>(element, body);
}

class MatMul final : public Operator {
 public:
  void infer(InferContext& node) const override {
    node.require_same_element(0, 2);
    node.output(0).shape = matmul_shape(node.shape(0), node.shape(1));
  }

  void run(RunContext& node) const override {
    const Tensor& a = node.input(0);
    const Tensor& b = node.input(1);
    const Tensor& y = node.output(0);
    // Against one matrix, all the rows of A make a single product.
    const bool one_matrix = b.rank() <= 2;
    const Shape flat = {element_count(a.shape().range(0, a.rank() - 1)), a.shape().back()};
    const MatMulBatches batches(one_matrix ? flat : a.shape(), b.shape());
    const ProductSize size = batches.size();
    dispatch_product(a.element(), [&]<typename T>() {
      for_each_block(node.team(), batches.count(), size, [&](const ProductBlock& block) {
        multiply_block<T>(block, size, {a.raw<T>() + batches.a_offset(block.batch), size.depth},
                          {b.raw<T>() + batches.b_offset(block.batch), size.columns},
                          y.raw<T>() + batches.result_offset(block.batch));
      });
    });
  }

  double flops(const InferContext& node) const override { return matmul_flops(node); }
};

/// Y = alpha * A * B + beta * C. B is a matrix, and A has any rank but 0.
class Gemm final : public Operator {
 public:
  explicit Gemm(const Attributes& attributes)
      : alpha_(attributes.real("alpha", 1)),
        beta_(attributes.real("beta", 1)),
        transpose_a_(attributes.flag("transA")),
        transpose_b_(attributes.flag("transB")) {}

  void infer(InferContext& node) const override {
    node.require_same_element(0, 3);
    const Dims shape = matmul_shape(oriented(node.shape(0), transpose_a_),
                                    oriented(node.shape(1, 2), transpose_b_));
    node.output(0).shape = shape;
    if (node.has_input(2)) {
      require(compatible(broadcast(shape, node.shape(2)), shape),
              "C of shape {} does not broadcast to the product's shape {}", node.shape(2), shape);
    }
  }

  void run(RunContext& node) const override {
    dispatch_product(node.input(0).element(), [&]<typename T>() {
      multiply_inputs<T>(node);
      scale_and_add<T>(node);
    });
  }

  double flops(const InferContext& node) const override {
    const Dim& columns = node.shape(1)[transpose_b_ ? 0 : 1];
    return 2.0 * product(node.shape(0)).value() * columns.value();
  }

 private:
  template <typename Sizes>
  static Sizes oriented(Sizes shape, bool transpose) {
    if (transpose && shape.size() > 1) {
      std::swap(shape[shape.size() - 2], shape.back());
    }
    return shape;
  }

  template <typename T>
  void multiply_inputs(RunContext& node) const {
    const Tensor& a = node.input(0);
    const Tensor& b = node.input(1);
    const MatMulBatches batches(oriented(a.shape(), transpose_a_),
                                oriented(b.shape(), transpose_b_));
    const ProductSize size = batches.size();
    const MatrixView<T> right{b.raw<T>(), b.shape()[1]};
    for_each_block(node.team(), batches.count(), size, [&](const ProductBlock& block) {
      const MatrixView<T> left{a.raw<T>() + batches.a_offset(block.batch),
                               transpose_a_ ? size.rows : size.depth};
      multiply_block(block, size, transpose_a_ ? left.transposed() : left,
                     transpose_b_ ? right.transposed() : right,
                     node.output(0).raw<T>() + batches.result_offset(block.batch));
    });
  }

  /// For integers, lowering has left only factors that are whole numbers.
  template <typename T>
  static T factor(float value) {
    return std::is_integral_v<T> ? static_cast<T>(static_cast<int64_t>(value))
                                 : static_cast<T>(value);
  }

  template <typename T>
  void scale_and_add(RunContext& node) const {
    const Tensor& y = node.output(0);
    const T alpha = factor<T>(alpha_);
    if (!node.has_input(2) || beta_ == 0) {
      std::for_each_n(y.raw<T>(), alpha == 1 ? 0 : y.size(), [=](T& value) { value *= alpha; });
      return;
    }
    const Tensor& c = node.input(2);
    const T beta = factor<T>(beta_);
    const StridedWalk walk = StridedWalk::broadcasting(y, {&c});
    walk.for_each_run(node.team(), 1, [&, step = walk.step(0)](const StridedWalk::Run& run) {
      T* out = y.raw<T>() + run.output;
      const T* added = c.raw<T>() + run.operands[0];
      for (int64_t index = 0; index < run.length; ++index) {
        out[index] = alpha * out[index] + beta * added[index * step];
      }
    });
  }

  float alpha_;
  float beta_;
  bool transpose_a_;
  bool transpose_b_;
};

/// Integers that are scaled by a fraction are multiplied as float64.
Values lower_gemm(Builder& builder, const Node& node) {
  const auto is_whole = [&](std::string_view name) {
    const float value = node.attributes.real(name, 1);
    return std::abs(value) < 0x1p63F && value == std::trunc(value);
  };
  const ElementType element = node.input(0)->type.element;
  if (!kIntegers.has(element) || (is_whole("alpha") && is_whole("beta"))) {
    return {};
  }
  return {builder.cast(computed_as(builder, node, ElementType::kFloat64), element)};
}

}  // namespace

OperatorTable matmul_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "MatMul", .create = make<MatMul>, .inputs = {2, 2}, .elements = kMultiplied},
      {.name = "Gemm",
       .create = make<Gemm>,
       .lower = lower_gemm,
       .inputs = {2, 3},
       .elements = kMultiplied},
  });
  return kTable;
}

}  // namespace ferrule
