#include "cpu/selection.h"

#include <array>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "cpu/formulas.h"
#include "cpu/steps/steps.h"
#include "ops/operator.h"

namespace ferrule::cpu {
namespace {

struct ChainKernel {
  std::string_view op;
  std::optional<Chain> (*begin)(const Compiler&, const Node&, Taken&);
  Step (*step)(const Compiler&, const Chain&);
  ElementSet elements = {ElementType::kFloat32};  ///< Of the first input.
};

constexpr auto kChainKernels = std::to_array<ChainKernel>({
    {"Conv", convolution_chain, convolution_step},
    {"ConvInteger", integer_chain, integer_step, kBytes},
    {"ConvTranspose", transposed_convolution_chain, transposed_convolution_step},
    {"Gemm", linear_chain, linear_step},
    {"GroupNormalization", group_norm_chain, group_norm_step},
    {"InstanceNormalization", group_norm_chain, group_norm_step},
    {"MatMul", linear_chain, linear_step},
    {"MatMulInteger", integer_chain, integer_step, kBytes},
    {"Mul", gated_chain, convolution_step},
    {"com.microsoft.MatMulNBits", linear_chain, linear_step},
});

struct NodeKernel {
  std::string_view op;
  MaybeStep (*step)(const Compiler&, const Node&);
  bool needs_first_output = true;
};

constexpr auto kNodeKernels = std::to_array<NodeKernel>({
    {"AveragePool", pool_step},
    {"Concat", parts_step},
    {"DynamicQuantizeLinear", dynamic_quantize_step},
    {"GRU", recurrent_step, false},
    {"Gather", tied_gather_step},
    {"GlobalAveragePool", reduction_step},
    {"GlobalMaxPool", reduction_step},
    {"LSTM", recurrent_step, false},
    {"LayerNormalization", norm_step},
    {"LogSoftmax", softmax_step},
    {"MatMul", matmul_step},
    {"MaxPool", pool_step},
    {"Pad", border_step},
    {"RMSNormalization", norm_step},
    {"RNN", recurrent_step, false},
    {"ReduceMax", reduction_step},
    {"ReduceMean", reduction_step},
    {"ReduceSum", reduction_step},
    {"Resize", resize_step},
    {"Slice", border_step},
    {"Softmax", softmax_step},
    {"Split", parts_step},
    {"TensorScatter", scatter_step},
    {"Transpose", transpose_step},
    {"com.microsoft.DynamicQuantizeLSTM", recurrent_step, false},
    {"com.microsoft.GatherBlockQuantized", block_gather_step},
    {"ferrule.Attention", attention_step},
});

Step step_for(const Compiler& compiler, const Node& node) {
  const bool has_first_output = node.output(0) != nullptr;
  for (const NodeKernel& kernel : kNodeKernels) {
    const bool applies = kernel.op == node.op && (has_first_output || !kernel.needs_first_output);
    if (MaybeStep step = applies ? kernel.step(compiler, node) : std::nullopt) {
      return std::move(*step);
    }
  }
  return has_first_output && node.spec->is(kElementwise) ? portable_elementwise_step(compiler, node)
                                                         : portable_step(node);
}

}  // namespace

void select_tuned_steps(Compiler& compiler) {
  // A chain runs where its last node stands, since its residual may be made after its head. One
  // with siblings has no residual, and runs at its head, since their readers may come any time
  // after.
  std::unordered_map<const Node*, std::pair<Chain, const ChainKernel*>> chains_by_place;
  Taken taken;
  Formulas formulas(compiler);
  for (const Node* node : compiler.nodes()) {
    for (const ChainKernel& kernel : kChainKernels) {
      if (kernel.op != node->op || node->output(0) == nullptr || taken.contains(node) ||
          !kernel.elements.has(node->input(0)->type.element)) {
        continue;
      }
      if (const std::optional<Chain> chain = kernel.begin(compiler, *node, taken)) {
        taken.insert(node);
        const Node* place = chain->siblings.empty() ? chain->nodes.back() : node;
        chains_by_place.try_emplace(place, *chain, &kernel);
      }
    }
    if (const auto due = chains_by_place.extract(node)) {
      const auto& [chain, kernel] = due.mapped();
      if (!chain.earlier.empty()) {
        formulas.finish_inputs_of(chain.earlier.front().head());
      }
      for (const Node* link : chain.nodes) {
        formulas.finish_inputs_of(*link);
      }
      compiler.add(kernel->step(compiler, chain));
    } else if (taken.contains(node) || is_read_by_strides(compiler, node)) {
      continue;
    } else if (is_term(compiler, *node)) {
      formulas.add(*node, taken);
    } else {
      compiler.add(step_for(compiler, *node));
    }
  }
}

}  // namespace ferrule::cpu
