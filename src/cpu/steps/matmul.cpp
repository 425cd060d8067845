// MatMul of two run-time operands.

#include "kernels/matmul.h"

#include <algorithm>
#include <array>
#include <utility>

#include "cpu/steps/float_weights.h"
#include "cpu/steps/steps.h"
#include "optimize/match.h"

namespace ferrule::cpu {
namespace {

/// An operand as the product sees it, of at least two dimensions.
struct StridedOperand {
  Shape shape;
  Shape strides;

  /// `order` is that of a Transpose to read through, or empty.
  StridedOperand(const Shape& stored, const Shape& order)
      : shape(stored), strides(dense_strides(stored)) {
    const Shape dense = strides;
    for (size_t axis = 0; axis < order.size(); ++axis) {
      shape[axis] = stored[order[axis]];
      strides[axis] = dense[order[axis]];
    }
  }

  size_t rank() const { return shape.size(); }
  kernels::MatrixView view() const { return {nullptr, strides[rank() - 2], strides.back()}; }

  /// Where each matrix of the broadcast batch starts.
  std::vector<int64_t> offsets(std::span<const int64_t> batch) const {
    std::vector<int64_t> all = {0};
    for (size_t back = 1; back <= batch.size(); ++back) {
      const bool repeats = back + 2 > rank() || shape[rank() - 2 - back] == 1;
      const int64_t stride = repeats ? 0 : strides[rank() - 2 - back];
      const size_t inner = all.size();
      for (size_t index = inner; index < inner * batch[batch.size() - back]; ++index) {
        all.push_back(all[index - inner] + stride);
      }
    }
    return all;
  }
};

class MatMul final : public Kernel {
 public:
  MatMul(const kernels::Kernels& simd, std::array<Shape, 2> orders)
      : simd_(simd), orders_(std::move(orders)) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    Shape left = geometry.inputs[0];
    Shape right = geometry.inputs[1];
    if (right.size() == 1) {
      right.push_back(1);
    }
    if (left.size() == 1 || (right.size() == 2 && orders_[0].empty())) {
      // If all rows meet the same matrix, they make one product.
      left = {element_count(left.range(0, left.size() - 1)), left.back()};
    }
    const StridedOperand a(left, orders_[0]);
    const StridedOperand b(right, orders_[1]);
    const auto batch = geometry.outputs[0].range(0, std::max(a.rank(), b.rank()) - 2);
    const kernels::Matmul sizes{.batch = element_count(batch),
                                .rows = a.shape[a.rank() - 2],
                                .columns = b.shape.back(),
                                .depth = a.shape.back(),
                                .a = a.view(),
                                .b = b.view()};
    return make_routine(kernels::matmul_scratch_bytes(simd_, sizes, geometry.threads),
                        [this, sizes, a_offsets = a.offsets(batch),
                         b_offsets = b.offsets(batch)](const Call& call) {
                          kernels::Matmul problem = sizes;
                          problem.a.data = call.input(0);
                          problem.b.data = call.input(1);
                          problem.a_offsets = a_offsets.data();
                          problem.b_offsets = b_offsets.data();
                          problem.c = call.output();
                          kernels::matmul(simd_, call.team, problem, call.scratch);
                        });
  }

 private:
  const kernels::Kernels& simd_;
  std::array<Shape, 2> orders_;
};

}  // namespace

bool is_read_by_strides(const Compiler& compiler, const Node* node) {
  if (!compiler.contains(node) || node->op != "Transpose" || node->output(0) == nullptr ||
      !is_float32(node->input(0)) || !compiler.layout(node->input(0)).is_plain()) {
    return false;
  }
  const Node* reader = compiler.sole_reader(node->output(0));
  const size_t rank = known_rank(node->output(0));
  if (reader == nullptr || reader->op != "MatMul" || reader->output(0) == nullptr || rank < 2 ||
      has_tuned_floats(compiler, *reader)) {
    return false;
  }
  // The kernels want the rows or the columns to be contiguous.
  const Shape order = permutation_of(node).value();
  return std::max(order[rank - 2], order[rank - 1]) + 1 == std::ssize(order);
}

MaybeStep matmul_step(const Compiler& compiler, const Node& node) {
  if (!is_float32(node.input(0))) {
    return std::nullopt;
  }
  Step step = tuned_step("matrix product", nullptr, node);
  std::array<Shape, 2> orders;
  for (const size_t index : {1, 0}) {
    if (const Node* maker = node.input(index)->producer(); is_read_by_strides(compiler, maker)) {
      orders[index] = permutation_of(maker).value();
      step.inputs[index] = {maker->input(0)};
      step.nodes.insert(step.nodes.begin(), maker);
    }
  }
  step.kernel = std::make_unique<MatMul>(compiler.simd(), std::move(orders));
  return step;
}

}  // namespace ferrule::cpu
