#include "generate/model/rewrite/equivalence.h"

#include <algorithm>

#include "ops/operator.h"

namespace ferrule {
namespace {

Tensor row_of(const Tensor& tensor, int64_t row) {
  const int64_t rows = tensor.shape()[0];
  return Tensor::borrow(tensor.element(), tensor.shape().range(1, tensor.rank()),
                        tensor.raw() + (rows > 1 ? row * (tensor.bytes() / rows) : 0));
}

bool agree_in_row(const Tensor& now, const Tensor& before, int64_t row, int64_t rows) {
  if (!now || !before) {
    return !now && !before;
  }
  if ((now.raw() == before.raw() && now.shape() == before.shape()) || identical(now, before)) {
    return true;
  }
  if (now.rank() == before.rank() + 1 && now.shape()[0] == rows) {  // The rows had shared it.
    return identical(row_of(now, row), before);
  }
  return now.rank() > 1 && before.rank() == now.rank() && now.shape()[0] == rows &&
         (before.shape()[0] == rows || before.shape()[0] == 1) &&
         identical(row_of(now, row), row_of(before, row));
}

}  // namespace

Equivalence::Equivalence(const Graph& graph) {
  for (const Node& node : graph.nodes()) {
    for (const Value* output : node.outputs()) {
      old_inputs_.emplace(output, node.inputs());
    }
  }
  old_inputs_.erase(nullptr);
}

void Equivalence::require(const Graph& graph, const Probe& edited,
                          std::span<const ProbeCase> trials) const {
  const std::vector<bool> is_needed = values_needed_for_their_data(graph);
  for (const Node& node : graph.nodes()) {
    for (const Value* output : node.outputs()) {
      const auto old = old_inputs_.find(output);
      if (old == old_inputs_.end() || edited.data(output) || !is_needed[output->id()]) {
        continue;
      }
      for (int64_t row = 0; row < std::ssize(trials); ++row) {
        const Probe& before = trials[row].probe;
        const auto agree = [&](const Value* input, const Value* old_input) {
          return input == nullptr ||
                 agree_in_row(edited.data(input), before.data(old_input), row, std::ssize(trials));
        };
        if (edited.shape(output) != before.shape(output) ||
            !std::ranges::equal(node.inputs(), old->second, agree)) {
          refuse("{} depends on the length of the past, and not only through positions", node);
        }
      }
    }
  }
}

std::vector<bool> values_needed_for_their_data(const Graph& graph) {
  std::vector<bool> is_needed(graph.value_count());
  const auto mark = [&](const Values& values) {
    for (const Value* value : values) {
      if (value != nullptr) {
        is_needed[value->id()] = true;
      }
    }
  };
  const auto is_marked = [&](const Value* value) { return value && is_needed[value->id()]; };
  mark(graph.outputs());
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend(); ++node) {
    if (std::ranges::any_of(node->outputs(), is_marked) && !node->spec->is(kReadsOnlyShapes)) {
      mark(node->inputs());
    }
  }
  return is_needed;
}

}  // namespace ferrule
