// MatMul and Gemm by a constant matrix, which is packed at load.

#include <utility>

#include "cpu/steps/steps.h"
#include "kernels/gemm.h"

namespace ferrule::cpu {
namespace {

class Linear final : public Kernel {
 public:
  Linear(const kernels::Kernels& simd, const kernels::Gemm& problem, WeightStore::Block weights)
      : simd_(simd), problem_(problem), weights_(std::move(weights)) {
    problem_.weights = reinterpret_cast<const float*>(weights_.get());
  }

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const int64_t rows = element_count(geometry.outputs[0]) / problem_.columns;
    return make_routine(0, [this, rows](const Call& call) {
      kernels::Gemm problem = problem_;
      problem.rows = rows;
      problem.a = call.input(Chain::kInput);
      problem.c = call.output();
      problem.epilogue = epilogue_of(call, problem_.epilogue.activation);
      kernels::gemm(simd_, call.team, problem);
    });
  }

 private:
  const kernels::Kernels& simd_;
  kernels::Gemm problem_;
  WeightStore::Block weights_;
};

}  // namespace

std::optional<Chain> linear_chain(const Compiler& compiler, const Node& node, Taken& taken) {
  const Tensor* weights = compiler.weight(node.input(1));
  if (weights == nullptr || weights->rank() != 2 || node.attributes.flag("transA")) {
    return std::nullopt;
  }
  const int64_t columns = weights->shape()[node.attributes.flag("transB") ? 0 : 1];
  Chain chain{.nodes = {&node}, .bias = node.input(2)};
  if (chain.bias != nullptr) {
    const Tensor* bias = compiler.weight(chain.bias);
    if (bias == nullptr || bias->rank() == 0 || bias->size() != columns ||
        bias->shape().back() != columns || node.attributes.real("beta", 1) != 1) {
      return std::nullopt;
    }
  }
  extend_chain(compiler, chain, columns, taken);
  return chain;
}

Step linear_step(const Compiler& compiler, const Chain& chain) {
  const Node& node = chain.head();
  const Tensor& weights = *compiler.weight(node.input(1));
  const bool transposed = node.attributes.flag("transB");
  const int64_t depth = weights.shape()[transposed ? 1 : 0];
  const int64_t columns = weights.shape()[transposed ? 0 : 1];
  const kernels::MatrixView view = {weights.data<float>(), transposed ? 1 : columns,
                                    transposed ? depth : 1};
  const kernels::Kernels& simd = compiler.simd();
  WeightStore::Block packed = compiler.packed(
      weights, transposed ? "gemm transposed" : "gemm",
      kernels::packed_gemm_bytes(simd, depth, columns),
      [&](float* data) { kernels::pack_gemm(simd, compiler.team(), view, depth, columns, data); });

  const kernels::Gemm problem{.columns = columns,
                              .depth = depth,
                              .a_stride = depth,
                              .c_stride = columns,
                              .alpha = node.attributes.real("alpha", 1),
                              .epilogue = {.activation = chain.activation}};
  Step step = chain.step(kPlain, kPlain);
  step.name = "packed product";
  step.kernel = std::make_unique<Linear>(simd, problem, std::move(packed));
  return step;
}

}  // namespace ferrule::cpu
