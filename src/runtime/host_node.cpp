#include "runtime/host_node.h"

#include <utility>

#include "base/system.h"
#include "ops/evaluate.h"
#include "runtime/plan.h"

namespace ferrule {

class HostNode::Bodies final : public BodyRunner {
 public:
  Bodies(const HostNode& host, std::span<const Datum* const> captures, RunState& state)
      : host_(host), captures_(captures), state_(state) {}

  std::vector<Datum> run(size_t body, std::span<const Datum> inputs) override {
    const Plan& plan = *host_.bodies_[body];
    Plan::Run run(plan);
    for (size_t index = 0; index < inputs.size(); ++index) {
      run.set_input(index, inputs[index]);
    }
    for (size_t index = 0; index < captures_.size(); ++index) {
      run.set_input(inputs.size() + index, *captures_[index]);
    }
    try {
      run.execute(state_);
    } catch (const Error& error) {
      throw error.within(host_.node_.bodies[body].name);
    }
    std::vector<Datum> outputs;
    outputs.reserve(plan.output_count());
    for (size_t index = 0; index < plan.output_count(); ++index) {
      outputs.push_back(run.output(index));
    }
    return outputs;
  }

 private:
  const HostNode& host_;
  std::span<const Datum* const> captures_;
  RunState& state_;
};

HostNode::HostNode(const Node& node, const Slots& slots)
    : node_(node), constants_(node.inputs().size()) {
  const auto slot_of = [&](const Value* value) {
    const auto found = slots.find(value);
    return found != slots.end() ? found->second : kNoSlot;
  };
  const size_t first_capture = node.inputs().size() - node.captures;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    const Value* input = node.input(index);
    const bool is_constant = input != nullptr && input->constant;
    input_slots_.push_back(is_constant ? kNoSlot : slot_of(input));
    if (is_constant && index < first_capture) {
      constants_[index] = input->constant;
    } else if (is_constant) {
      // The bodies take it as a constant of their own, so that they can pack it and let it go.
      for (const Body& body : node.bodies) {
        const Values& inputs = body.graph->inputs();
        inputs[inputs.size() - node.inputs().size() + index]->constant = input->constant;
      }
    }
  }
  for (const Value* output : node.outputs()) {
    output_slots_.push_back(slot_of(output));
  }
}

HostNode::~HostNode() = default;

void HostNode::compile(LoadState& state) {
  for (const Body& body : node_.bodies) {
    bodies_.push_back(std::make_unique<Plan>(*body.graph, state));
  }
}

void HostNode::run(Frame& frame, RunState& state) const {
  SmallVector<const Datum*, 16> inputs;
  for (size_t index = 0; index < input_slots_.size(); ++index) {
    const size_t slot = input_slots_[index];
    const Datum* constant = node_.input(index) != nullptr ? &constants_[index] : nullptr;
    inputs.push_back(slot != kNoSlot ? &frame[slot] : constant);
  }
  const size_t first_capture = inputs.size() - node_.captures;
  Bodies bodies(*this, inputs.range(first_capture, inputs.size()), state);
  state.team.check_cancelled();
  const int64_t begin = state.observer != nullptr ? now_nanoseconds() : 0;
  std::vector<Datum> outputs;
  try {
    outputs = evaluate(node_, inputs.range(0, first_capture), state.team, &bodies);
  } catch (const Error& error) {
    throw error.within(to_string(node_));
  }
  // The steps of bodies report themselves.
  if (state.observer != nullptr && bodies_.empty()) {
    const Node* node = &node_;
    const bool has_shape = !outputs.empty() && outputs[0].kind() == Kind::kTensor;
    state.observer->on_step({.nodes = {&node, 1},
                             .kernel = "portable",
                             .begin = begin,
                             .end = now_nanoseconds(),
                             .provider = "host",
                             .shape = has_shape ? outputs[0].tensor().shape() : Shape()});
  }
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (output_slots_[index] != kNoSlot) {
      frame[output_slots_[index]] = std::move(outputs[index]);
    }
  }
}

}  // namespace ferrule
