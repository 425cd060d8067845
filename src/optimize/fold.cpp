#include "optimize/fold.h"

#include <algorithm>

#include "ops/builder.h"
#include "ops/evaluate.h"
#include "optimize/widen.h"

namespace ferrule {
namespace {

/// A result may be this many times its inputs, which lets 8-bit weights become float32, plus...
constexpr int64_t kMostGrowth = 4;
/// ...this much, for masks and position tables that are made from nothing.
constexpr int64_t kFreeBytes = 1 << 20;
/// What all folds together may add, beyond `kMostGrowth` times the model's weights.
constexpr int64_t kFreeBytesInAll = 64 << 20;
/// The size of a dynamic operator's result is not known beforehand, so its inputs must be small.
constexpr int64_t kMostDynamicInput = 4 << 10;

int64_t weight_bytes(const Graph& graph) {
  int64_t bytes = 0;
  for (size_t id = 0; id < graph.value_count(); ++id) {
    bytes += static_cast<int64_t>(graph.value(id)->constant.bytes());
  }
  for (const Node& node : graph.nodes()) {
    for (const Body& body : node.bodies) {
      bytes += weight_bytes(*body.graph);
    }
  }
  return bytes;
}

/// The tensor, if inference has found all of its elements.
Tensor from_contents(const Value& value) {
  const std::optional<Shape> elements = value.contents ? to_shape(*value.contents) : std::nullopt;
  const std::optional<Shape> shape = value.type.shape ? to_shape(*value.type.shape) : std::nullopt;
  if (!elements || !shape || element_count(*shape) != std::ssize(*elements)) {
    return {};
  }
  Tensor tensor(value.type.element, *shape);
  dispatch<kIntegers | kBools>(tensor.element(), [&]<typename T>() {
    std::ranges::transform(*elements, tensor.data<T>(),
                           [](int64_t x) { return static_cast<T>(x); });
  });
  return tensor;
}

}  // namespace

Folder::Folder(const Graph& graph, Team& team)
    : team_(team), growth_left_(kFreeBytesInAll + kMostGrowth * weight_bytes(graph)) {}

bool Folder::may_compute(const Node& node) {
  if (!node.bodies.empty() || node.spec->is(kRandom) || needs_widening(node) ||
      (node.op == "DequantizeLinear" && !dequantizes_)) {
    return false;
  }
  int64_t input_bytes = 0;
  for (const Value* input : node.inputs()) {
    if (input != nullptr && !input->constant) {
      return false;
    }
    input_bytes += input != nullptr ? static_cast<int64_t>(input->constant.bytes()) : 0;
  }
  int64_t output_bytes = 0;
  for (const Value* output : node.outputs()) {
    if (output == nullptr) {
      continue;
    }
    // Strings can grow without their count growing, so no budget would hold them.
    if (!output->type.is_tensor() || output->type.element == ElementType::kString) {
      return false;
    }
    if (node.spec->is(kDynamic)) {
      output_bytes += input_bytes <= kMostDynamicInput ? 0 : kFreeBytesInAll + growth_left_;
    } else {
      output_bytes += element_count(concrete_shape(*output)) * element_size(output->type.element);
    }
  }
  const int64_t growth = std::max<int64_t>(output_bytes - input_bytes, 0);
  if (output_bytes > kMostGrowth * input_bytes + kFreeBytes || growth > growth_left_) {
    return false;
  }
  growth_left_ -= growth;
  return true;
}

std::vector<Tensor> Folder::results_of(const Node& node) {
  if (node.outputs().size() == 1 && node.output(0) != nullptr) {
    if (Tensor known = from_contents(*node.output(0))) {
      return {known};
    }
  }
  if (!may_compute(node)) {
    return {};
  }
  if (node.spec->is(kView) && node.output(0) != nullptr) {
    return {node.input(0)->constant.reshaped(concrete_shape(*node.output(0)))};
  }
  std::vector<Datum> data;
  std::vector<const Datum*> inputs;
  data.reserve(node.inputs().size());
  for (const Value* input : node.inputs()) {
    inputs.push_back(input != nullptr ? &data.emplace_back(input->constant) : nullptr);
  }
  std::vector<Tensor> results;
  for (const Datum& result : evaluate(node, inputs, team_)) {
    results.push_back(result.kind() == Kind::kTensor ? result.tensor() : Tensor());
  }
  return results;
}

bool Folder::fold(Graph& graph, Node& node) {
  std::vector<Tensor> results;
  try {
    results = results_of(node);
  } catch (const Error&) {
    return false;  // The node may never be reached. If it is, the run reports the error.
  }
  if (results.empty()) {
    return false;
  }
  Builder builder(graph, node);
  Values constants(results.size());
  for (size_t index = 0; index < results.size(); ++index) {
    if (node.output(index) != nullptr && node.output(index)->is_used()) {
      constants[index] = builder.constant(results[index]);
    }
  }
  builder.commit(constants);
  return true;
}

}  // namespace ferrule
