#include "runtime/host_node.h"

#include <utility>

#include "base/system.h"
#include "device/device.h"
#include "ops/evaluate.h"
#include "runtime/plan.h"

namespace ferrule {

class HostNode::Bodies final : public BodyRunner {
 public:
  Bodies(const HostNode& host, Frame& frame, RunState& state)
      : host_(host), frame_(frame), state_(state) {}

  std::vector<Datum> run(size_t body, std::span<const Datum> inputs) override {
    const Plan& plan = *host_.bodies_[body];
    Plan::Run run(plan);
    for (size_t index = 0; index < inputs.size(); ++index) {
      run.set_input(index, inputs[index]);
    }
    for (size_t index = 0; index < host_.node_.captures; ++index) {
      if (const size_t slot = host_.input_slots_[host_.first_capture_ + index]; slot != kNoSlot) {
        run.set_input(inputs.size() + index, frame_[slot].shared());
      }
    }
    try {
      run.execute(state_);
    } catch (const Error& error) {
      throw error.within(host_.node_.bodies[body].name);
    }
    std::vector<Datum> outputs;
    outputs.reserve(plan.output_count());
    for (size_t index = 0; index < plan.output_count(); ++index) {
      Slot& output = run.output(index);
      outputs.push_back(host_.passes_on_result(index) ? output.datum() : output.on(host_device()));
    }
    return outputs;
  }

 private:
  const HostNode& host_;
  Frame& frame_;
  RunState& state_;
};

HostNode::HostNode(const Node& node, const Slots& slots)
    : node_(node),
      first_capture_(node.inputs().size() - node.captures),
      constants_(node.inputs().size()) {
  const auto slot_of = [&](const Value* value) {
    const auto found = slots.find(value);
    return found != slots.end() ? found->second : kNoSlot;
  };
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    const Value* input = node.input(index);
    const bool is_constant = input != nullptr && input->constant;
    input_slots_.push_back(is_constant ? kNoSlot : slot_of(input));
    // The bodies have the captured ones as constants of their own.
    if (is_constant && index < first_capture_) {
      constants_[index] = input->constant;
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

bool HostNode::passes_on_input(size_t index) const {
  return node_.op == "Loop" && index >= 2;
}

bool HostNode::passes_on_result(size_t index) const {
  // A loop's body gives its condition, the carried values, and then those that are stacked.
  return node_.op == "If" || (index + 1 < first_capture_ && passes_on_input(index + 1));
}

void HostNode::run(Frame& frame, RunState& state) const {
  SmallVector<const Datum*, 16> inputs;
  for (size_t index = 0; index < first_capture_; ++index) {
    if (const size_t slot = input_slots_[index]; slot == kNoSlot) {
      inputs.push_back(node_.input(index) != nullptr ? &constants_[index] : nullptr);
    } else {
      inputs.push_back(passes_on_input(index) ? &frame[slot].datum()
                                              : &frame[slot].on(host_device()));
    }
  }
  Bodies bodies(*this, frame, state);
  state.team.check_cancelled();
  const int64_t begin = state.observer != nullptr ? now_nanoseconds() : 0;
  std::vector<Datum> outputs;
  try {
    outputs = evaluate(node_, inputs, state.team, &bodies);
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

void HostNode::rehearse(Frame& frame, Team& team, SizesVisitor visit) const {
  std::vector<std::vector<Datum>> results;
  for (size_t body = 0; body < bodies_.size(); ++body) {
    results.push_back(rehearse_body(body, frame, team, visit));
  }
  const auto branches_agree = [&](size_t index) {
    return results[0][index].kind() == Kind::kTensor && results[1][index].kind() == Kind::kTensor &&
           results[0][index].tensor().shape() == results[1][index].tensor().shape();
  };
  for (size_t index = 0; index < output_slots_.size(); ++index) {
    if (output_slots_[index] != kNoSlot) {
      const Type& type = node_.output(index)->type;
      frame[output_slots_[index]] = node_.op == "If" && branches_agree(index)
                                        ? stand_in(type.element, results[0][index].tensor().shape())
                                        : stand_in(type);
    }
  }
}

std::vector<Datum> HostNode::rehearse_body(size_t body, Frame& frame, Team& team,
                                           SizesVisitor visit) const {
  const auto shape_only = [&](size_t index) {
    const Datum& input =
        input_slots_[index] != kNoSlot ? frame[input_slots_[index]].datum() : constants_[index];
    return input.kind() == Kind::kTensor
               ? stand_in(input.tensor().element(), input.tensor().shape())
               : Datum();
  };
  Plan::Run run(*bodies_[body]);
  const Values& inputs = node_.bodies[body].graph->inputs();
  const size_t own_inputs = inputs.size() - node_.captures;
  // A loop's first turn stands for all.
  for (size_t index = 0; index < own_inputs; ++index) {
    run.set_input(index,
                  passes_on_input(index) ? shape_only(index) : stand_in(inputs[index]->type));
  }
  for (size_t index = 0; index < node_.captures; ++index) {
    if (const size_t slot = input_slots_[first_capture_ + index]; slot != kNoSlot) {
      run.set_input(own_inputs + index, frame[slot].datum());
    }
  }
  std::vector<Datum> results(bodies_[body]->output_count());
  try {
    run.rehearse(team, visit);
    for (size_t index = 0; index < results.size(); ++index) {
      results[index] = run.output(index).datum();
    }
  } catch (const Error& error) {
    // A branch need not make sense at sizes for which it is never taken.
    if (error.code() != ErrorCode::kInvalidArgument) {
      throw;
    }
  }
  return results;
}

}  // namespace ferrule
