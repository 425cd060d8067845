#include "optimize/zero_denormals.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>
#include <limits>
#include <span>

#include "ops/builder.h"
#include "ops/prepare.h"
#include "optimize/prune.h"

namespace ferrule {
namespace {

/// A tensor with nothing as large as this is meant to be tiny, and its denormals may count.
constexpr float kLeastOrdinary = 0x1p-32F;

bool is_denormal(float number) {
  constexpr auto kLeastNormal = std::bit_cast<uint32_t>(std::numeric_limits<float>::min());
  const uint32_t magnitude = std::bit_cast<uint32_t>(number) & INT32_MAX;
  return magnitude - 1 < kLeastNormal - 1;
}

bool has_denormals(std::span<const float> numbers) {
  constexpr size_t kRun = 64;  // Runs of a fixed length are what the compiler vectorises.
  int count = 0;
  for (; numbers.size() >= kRun && count == 0; numbers = numbers.subspan(kRun)) {
    for (const float number : numbers.first<kRun>()) {
      count += static_cast<int>(is_denormal(number));
    }
  }
  return count > 0 || std::ranges::any_of(numbers, is_denormal);
}

bool has_negligible_denormals(const Value* value, Team& team) {
  if (value == nullptr || value->constant.element() != ElementType::kFloat32) {
    return false;
  }
  const std::span<const float> numbers(value->constant.data<float>(), value->constant.size());
  std::atomic<bool> found = false;
  team.for_range(std::ssize(numbers), 1, [&](int64_t begin, int64_t end) {
    if (has_denormals(numbers.subspan(begin, end - begin))) {
      found = true;
    }
  });
  return found && std::ranges::any_of(
                      numbers, [](float number) { return std::abs(number) >= kLeastOrdinary; });
}

Tensor without_denormals(const Tensor& given) {
  Tensor result(ElementType::kFloat32, given.shape());
  std::replace_copy_if(given.data<float>(), given.data<float>() + given.size(),
                       result.data<float>(), is_denormal, 0.0F);
  return result;
}

bool replace_weights(Graph& graph, Node& node, Team& team) {
  Builder builder(graph, node);
  Values inputs = node.inputs();
  for (Value*& input : std::span(inputs).subspan(1)) {
    if (has_negligible_denormals(input, team)) {
      input = builder.constant(without_denormals(input->constant));
    }
  }
  if (inputs == node.inputs()) {
    return false;
  }
  Node& copy = builder.copy(node, inputs);
  infer_again(copy);
  builder.commit(copy.outputs());
  return true;
}

}  // namespace

void zero_denormal_weights(Graph& graph, Journal& journal, Team& team) {
  bool changed = false;
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    Node& node = *next++;
    if (node.is_offloaded() || node.zone == Node::kFrozen) {
      continue;
    }
    for (const Body& body : node.bodies) {
      zero_denormal_weights(*body.graph, journal, team);
    }
    if (node.op == "Conv" || node.op == "ConvTranspose") {
      changed |= journal.attempt(kZeroDenormalWeights, &node,
                                 [&] { return replace_weights(graph, node, team); });
    }
  }
  if (changed) {
    remove_unused(graph);
  }
}

}  // namespace ferrule
