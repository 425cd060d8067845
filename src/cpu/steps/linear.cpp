// Products with a constant matrix, which is packed at load: MatMul, Gemm and MatMulNBits. Those
// that have the same input make one step, so that the threads meet once.

#include <algorithm>
#include <utility>
#include <vector>

#include "cpu/steps/block_weights.h"
#include "cpu/steps/float_weights.h"
#include "cpu/steps/steps.h"
#include "kernels/gemm.h"
#include "ops/quantize/blocks.h"

namespace ferrule::cpu {
namespace {

/// The step's inputs are those of its first chain, and then the bias of each other one.
class Linear final : public Kernel {
 public:
  explicit Linear(const kernels::Kernels& simd) : simd_(simd) {}

  void add(const Compiler& compiler, const Chain& chain) {
    const Node& node = chain.head();
    kernels::Gemm problem =
        node.op == kBlockProduct ? pack_blocks_of(compiler, node) : pack_floats_of(compiler, node);
    problem.a_stride = problem.depth;
    problem.c_stride = problem.columns;
    problem.epilogue.activation = chain.activation;
    problems_.push_back(problem);
  }

  bool takes_output_stride() const override { return true; }

  std::unique_ptr<Routine> bind(const Geometry& geometry) const override {
    const Shape& input = geometry.inputs[Chain::kInput];
    std::vector<kernels::Gemm> problems = problems_;
    for (kernels::Gemm& problem : problems) {
      problem.rows = element_count(input.range(0, input.size() - 1));
    }
    problems[0].c_stride = std::max(problems[0].c_stride, geometry.output_stride);
    const size_t scratch = kernels::gemm_scratch_bytes(simd_, problems, geometry.threads);
    return make_routine(scratch, [this, problems](const Call& call) mutable {
      for (size_t index = 0; index < problems.size(); ++index) {
        problems[index].a = call.input(Chain::kInput);
        problems[index].c = call.output(index);
        problems[index].epilogue.bias =
            call.input(index == 0 ? size_t{Chain::kBias} : Chain::kOwn + index - 1);
      }
      problems[0].epilogue.residual = call.input(Chain::kResidual);
      kernels::gemm(simd_, call.team, problems, call.scratch);
    });
  }

 private:
  kernels::Gemm pack_floats_of(const Compiler& compiler, const Node& node) {
    const PackedFloats packed = pack_product_floats(compiler, node);
    floats_.push_back(packed.memory);
    kernels::Gemm problem = packed.product();
    problem.alpha = node.attributes.real("alpha", 1);
    return problem;
  }

  kernels::Gemm pack_blocks_of(const Compiler& compiler, const Node& node) {
    const kernels::BlockWeights& weights =
        blocks_.emplace_back(pack_product_blocks(compiler, node))->weights;
    return {.columns = weights.shape.columns,
            .depth = weights.shape.depth,
            .blocks = &weights,
            .may_round = node.attributes.integer("accuracy_level", 0) == kByteAccuracy};
  }

  const kernels::Kernels& simd_;
  std::vector<kernels::Gemm> problems_;
  std::vector<WeightStore::Block> floats_;
  std::vector<std::unique_ptr<PackedBlocks>> blocks_;
};

std::optional<Chain> float_chain(const Compiler& compiler, const Node& node, Taken& taken) {
  if (!has_tuned_floats(compiler, node)) {
    return std::nullopt;
  }
  const int64_t columns =
      compiler.weight(node.input(1))->shape()[node.attributes.flag("transB") ? 0 : 1];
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

std::optional<Chain> single_chain(const Compiler& compiler, const Node& node, Taken& taken) {
  if (taken.contains(&node) || node.output(0) == nullptr) {
    return std::nullopt;
  }
  if (node.op != kBlockProduct) {
    return float_chain(compiler, node, taken);
  }
  if (!has_tuned_blocks(compiler, node)) {
    return std::nullopt;
  }
  Chain chain{.nodes = {&node}, .bias = node.input(BlockProductInput::kBias)};
  extend_chain(compiler, chain, node.attributes.integer("N"), taken);
  return chain;
}

/// Without a residual a chain needs only its input and constants, so it can run early.
void add_siblings(const Compiler& compiler, Chain& first, Taken& taken) {
  const Value* input = first.head().input(0);
  for (const Node* reader : input->readers()) {
    if (first.siblings.size() + 1 == kernels::kMostGemms) {
      return;
    }
    if (reader == &first.head() || reader->input(0) != input || !compiler.contains(reader)) {
      continue;
    }
    std::optional<Chain> sibling = single_chain(compiler, *reader, taken);
    if (sibling && sibling->residual == nullptr) {
      taken.insert(reader);
      first.siblings.push_back(std::move(*sibling));
    } else if (sibling) {
      std::ranges::for_each(sibling->nodes, [&](const Node* node) { taken.erase(node); });
    }
  }
}

}  // namespace

std::optional<Chain> linear_chain(const Compiler& compiler, const Node& node, Taken& taken) {
  std::optional<Chain> chain = single_chain(compiler, node, taken);
  if (chain && chain->residual == nullptr) {
    add_siblings(compiler, *chain, taken);
  }
  return chain;
}

Step linear_step(const Compiler& compiler, const Chain& chain) {
  auto kernel = std::make_unique<Linear>(compiler.simd());
  kernel->add(compiler, chain);
  Step step = chain.step(kPlain, kPlain);
  for (const Chain& sibling : chain.siblings) {
    kernel->add(compiler, sibling);
    step.nodes.insert(step.nodes.end(), sibling.nodes.begin(), sibling.nodes.end());
    step.inputs.push_back({sibling.bias});
    step.outputs.push_back({sibling.result()});
  }
  step.name = chain.head().op == kBlockProduct ? "block product" : "packed product";
  step.kernel = std::move(kernel);
  return step;
}

}  // namespace ferrule::cpu
