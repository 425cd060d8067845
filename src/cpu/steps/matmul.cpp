// MatMul of two run-time operands.

#include "kernels/matmul.h"

#include <algorithm>
#include <utility>

#include "cpu/steps/steps.h"

namespace ferrule::cpu {
namespace {

/// Where each matrix of the broadcast batch starts in an operand of at least two dimensions.
std::vector<int64_t> matrix_offsets(const Shape& operand, std::span<const int64_t> batch) {
  const Shape strides = broadcast_strides(operand, batch.size() + 2);
  std::vector<int64_t> offsets = {0};
  for (size_t axis = batch.size(); axis-- > 0;) {
    const size_t inner = offsets.size();
    for (size_t index = inner; index < inner * batch[axis]; ++index) {
      offsets.push_back(offsets[index - inner] + strides[axis]);
    }
  }
  return offsets;
}

class MatMul final : public Kernel {
 public:
  explicit MatMul(const kernels::Kernels& simd) : simd_(simd) {}

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    Shape a = geometry.inputs[0];
    Shape b = geometry.inputs[1];
    if (a.size() == 1) {
      a.insert(0, 1);
    }
    if (b.size() == 1) {
      b.push_back(1);
    }
    if (b.size() == 2) {  // All rows meet the same matrix, so they make one product.
      a = {element_count(a.range(0, a.size() - 1)), a.back()};
    }
    const auto batch = geometry.outputs[0].range(0, std::max(a.size(), b.size()) - 2);
    const kernels::Matmul sizes{.batch = element_count(batch),
                                .rows = a[a.size() - 2],
                                .columns = b.back(),
                                .depth = a.back(),
                                .a = {.row_stride = a.back()},
                                .b = {.row_stride = b.back()}};
    return make_routine(kernels::matmul_scratch_bytes(simd_, sizes, geometry.threads),
                        [this, sizes, a_offsets = matrix_offsets(a, batch),
                         b_offsets = matrix_offsets(b, batch)](const Call& call) {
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
};

}  // namespace

MaybeStep matmul_step(const Compiler& compiler, const Node& node) {
  if (!is_float32(node.input(0))) {
    return std::nullopt;
  }
  return tuned_step("matrix product", std::make_unique<MatMul>(compiler.simd()), node);
}

}  // namespace ferrule::cpu
