#include "runtime/plan.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "offload/schedule.h"
#include "runtime/host_node.h"
#include "runtime/segment.h"

namespace ferrule {
namespace {

constexpr size_t kMostIdleFrames = 16;

/// The values that must pass through the frame, and the last stage that reads each.
struct Crossings {
  Slots slots;
  std::vector<size_t> last_stage;

  void add(const Value* value, size_t stage) {
    if (value != nullptr && !value->constant) {
      const size_t slot = slots.try_emplace(value, slots.size()).first->second;
      last_stage.resize(slots.size());
      last_stage[slot] = stage;
    }
  }
};

Crossings find_crossings(const Graph& graph, std::span<const StageNodes> stages) {
  Crossings crossings;
  for (size_t stage = 0; stage < stages.size(); ++stage) {
    const std::unordered_set members(stages[stage].nodes.begin(), stages[stage].nodes.end());
    for (const Node* node : stages[stage].nodes) {
      for (const Value* input : node->inputs()) {
        if (input != nullptr && !members.contains(input->producer())) {
          crossings.add(input, stage);
        }
      }
    }
  }
  for (const Value* output : graph.outputs()) {
    crossings.add(output, stages.size());
  }
  return crossings;
}

}  // namespace

Plan::Plan(Graph& graph, LoadState& state) : frames_(kMostIdleFrames) {
  const std::vector<StageNodes> stages = schedule(graph);
  const auto [slots, last_stage] = find_crossings(graph, stages);
  slot_count_ = slots.size();
  for (const StageNodes& stage : stages) {
    if (stage.is_segment) {
      stages_.push_back({std::make_unique<Segment>(stage, slots, state)});
    } else {
      stages_.push_back({std::make_unique<HostNode>(*stage.nodes[0], slots)});
    }
  }
  for (size_t slot = 0; slot < slot_count_; ++slot) {
    if (last_stage[slot] < stages_.size()) {
      stages_[last_stage[slot]].last_reads.push_back(slot);
    }
  }
  for (const Value* input : graph.inputs()) {
    input_slots_.push_back(slots.contains(input) ? slots.at(input) : kNoSlot);
  }
  for (const Value* output : graph.outputs()) {
    const size_t slot = output->constant ? slot_count_++ : slots.at(output);
    outputs_.push_back({slot, output->constant, output->producer() != nullptr});
  }
  for (size_t id = 0; id < graph.value_count(); ++id) {
    graph.value(id)->constant = {};
  }
  for (const Entry& entry : stages_) {
    entry.stage->compile(state);
  }
}

Plan::Run::Run(const Plan& plan) : plan_(plan), frame_(plan.frames_.take_any()) {
  if (frame_ == nullptr) {
    frame_ = std::make_unique<Frame>(plan.slot_count_);
  }
}

Plan::Run::~Run() {
  std::ranges::fill(*frame_, Slot());
  plan_.frames_.put(std::move(frame_));
}

void Plan::Run::set_input(size_t index, Slot value) {
  if (const size_t slot = plan_.input_slots_.at(index); slot != kNoSlot) {
    (*frame_)[slot] = std::move(value);
  }
}

void Plan::Run::offer_output(size_t index, const Tensor& tensor) {
  if (const Output& output = plan_.outputs_[index]; output.is_computed) {
    (*frame_)[output.slot] = Datum(tensor);
  }
}

void Plan::Run::execute(RunState& state) {
  for (const Entry& entry : plan_.stages_) {
    entry.stage->run(*frame_, state);
    for (const size_t slot : entry.last_reads) {
      (*frame_)[slot] = {};
    }
  }
  set_constant_outputs();
}

void Plan::Run::rehearse(Team& team, SizesVisitor visit) {
  for (const Entry& entry : plan_.stages_) {
    entry.stage->rehearse(*frame_, team, visit);
  }
  set_constant_outputs();
}

void Plan::Run::set_constant_outputs() {
  for (const Output& output : plan_.outputs_) {
    if (output.constant) {
      (*frame_)[output.slot] = Datum(output.constant);
    }
  }
}

Slot& Plan::Run::output(size_t index) {
  return (*frame_)[plan_.outputs_[index].slot];
}

}  // namespace ferrule
