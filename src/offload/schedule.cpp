#include "offload/schedule.h"

#include <algorithm>
#include <functional>
#include <map>
#include <queue>
#include <unordered_map>
#include <utility>

#include "base/cancellation.h"
#include "offload/shape_arithmetic.h"
#include "ops/evaluate.h"

namespace ferrule {
namespace {

class Scheduler {
 public:
  explicit Scheduler(const Graph& graph) : at_bind_(shape_arithmetic(graph)) {
    const auto is_made = [](const Value* value) { return value && value->producer() != nullptr; };
    for (const Node& node : graph.nodes()) {
      positions_.emplace(&node, nodes_.size());
      nodes_.push_back(&node);
      inputs_awaited_.push_back(std::ranges::count_if(node.inputs(), is_made));
      if (inputs_awaited_.back() == 0) {
        queue_of(node).push(nodes_.size() - 1);
      }
    }
  }

  std::vector<StageNodes> run() {
    do {
      run_host();
    } while (run_next_provider());
    return std::move(stages_);
  }

 private:
  /// The positions of nodes whose inputs are all made, earliest first.
  using Ready = std::priority_queue<size_t, std::vector<size_t>, std::greater<>>;

  static Ready* earlier_of(Ready* a, Ready* b) {
    if (a == nullptr || a->empty()) {
      return b->empty() ? nullptr : b;
    }
    return b->empty() || a->top() < b->top() ? a : b;
  }

  Ready& queue_of(const Node& node) {
    return at_bind_.contains(&node) ? ready_at_bind_ : ready_[node.provider];
  }

  const Node* take_next(size_t provider) {
    Ready* queue = earlier_of(&ready_[provider], &ready_at_bind_);
    if (queue == nullptr) {
      return nullptr;
    }
    const Node* node = nodes_[queue->top()];
    queue->pop();
    return node;
  }

  void run_host() {
    while (const Node* node = take_next(Node::kNotOffloaded)) {
      if (!is_plannable(*node)) {
        begin({.is_segment = false});
      } else if (stages_.empty() || !stages_.back().is_segment || stages_.back().is_offloaded() ||
                 takes_sizes_from(*node, computed_)) {
        begin({});
      }
      append(*node);
    }
  }

  bool run_next_provider() {
    Ready* first = nullptr;
    for (auto& [provider, queue] : ready_) {
      first = earlier_of(first, &queue);
    }
    if (first == nullptr) {
      return false;
    }
    const size_t provider = nodes_[first->top()]->provider;
    // A segment that holds only shape arithmetic so far can become the provider's.
    if (stages_.empty() || !stages_.back().is_segment || !computed_.empty()) {
      begin({});
    }
    stages_.back().provider = provider;
    std::vector<size_t> put_off;
    while (const Node* node = take_next(provider)) {
      if (takes_sizes_from(*node, computed_)) {
        put_off.push_back(positions_.at(node));
      } else {
        append(*node);
      }
    }
    ready_[provider] = Ready(put_off.begin(), put_off.end());
    return true;
  }

  void begin(StageNodes stage) {
    stages_.push_back(std::move(stage));
    computed_ = NodeSet();
  }

  void append(const Node& node) {
    check_cancelled();
    stages_.back().nodes.push_back(&node);
    stages_.back().at_bind.push_back(at_bind_.contains(&node));
    if (!at_bind_.contains(&node)) {
      computed_.insert(&node);
    }
    for (const Value* output : node.outputs()) {
      for (size_t use = 0; output != nullptr && use < output->readers().size(); ++use) {
        const Node& reader = *output->readers()[use];
        if (const size_t position = positions_.at(&reader); --inputs_awaited_[position] == 0) {
          queue_of(reader).push(position);
        }
      }
    }
  }

  NodeSet at_bind_;
  std::vector<const Node*> nodes_;
  std::unordered_map<const Node*, size_t> positions_;
  std::vector<size_t> inputs_awaited_;
  std::map<size_t, Ready> ready_;  // By provider.
  Ready ready_at_bind_;            // These join whichever segment is open.
  std::vector<StageNodes> stages_;
  NodeSet computed_;  // By the last stage, when it runs.
};

bool reads_from(const StageNodes& stage, const NodeSet& producers) {
  return std::ranges::any_of(stage.nodes, [&](const Node* node) {
    return std::ranges::any_of(node->inputs(), [&](const Value* input) {
      return input != nullptr && producers.contains(input->producer());
    });
  });
}

/// Joins the partition at `first` with its provider's next, unless a path leads from one to the
/// other through a third stage. Stages between them that need the first then move behind both.
bool join_with_next(std::vector<StageNodes>& stages, size_t first) {
  const auto begin = stages.begin() + first;
  const auto next =
      std::ranges::find(begin + 1, stages.end(), begin->provider, &StageNodes::provider);
  if (next == stages.end()) {
    return false;
  }
  const NodeSet own(begin->nodes.begin(), begin->nodes.end());
  NodeSet later;
  for (auto between = begin + 1; between != next; ++between) {
    if (reads_from(*between, own) || reads_from(*between, later)) {
      later.insert(between->nodes.begin(), between->nodes.end());
    }
  }
  NodeSet computed;
  std::ranges::copy_if(own, std::inserter(computed, computed.end()), &Node::is_offloaded);
  const auto needs_its_data = [&](const Node* node) { return takes_sizes_from(*node, computed); };
  if (std::ranges::any_of(next->nodes, needs_its_data) || reads_from(*next, later)) {
    return false;
  }
  begin->nodes.insert(begin->nodes.end(), next->nodes.begin(), next->nodes.end());
  begin->at_bind.insert(begin->at_bind.end(), next->at_bind.begin(), next->at_bind.end());
  const auto moved = std::stable_partition(begin + 1, next, [&](const StageNodes& stage) {
    return !later.contains(stage.nodes.front());
  });
  std::rotate(begin, begin + 1, moved);
  stages.erase(next);
  return true;
}

}  // namespace

std::vector<StageNodes> schedule(const Graph& graph) {
  std::vector<StageNodes> stages = Scheduler(graph).run();
  // Only where providers take turns can one have been interrupted for no reason.
  for (size_t index = 0; index < stages.size();) {
    index += stages[index].is_offloaded() && join_with_next(stages, index) ? 0 : 1;
  }
  return stages;
}

}  // namespace ferrule
