#include "runtime/binder.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "base/cancellation.h"
#include "device/device.h"
#include "ops/evaluate.h"

namespace ferrule {
namespace {

/// The values whose data, and not only whose shape, binding reads.
std::unordered_set<const Value*> data_read_by(const StageNodes& stage) {
  std::unordered_set<const Value*> values;
  for (size_t member = 0; member < stage.nodes.size(); ++member) {
    const Node& node = *stage.nodes[member];
    const bool computes = stage.at_bind[member] && !node.spec->is(kReadsOnlyShapes);
    for (size_t index = 0; index < node.inputs().size(); ++index) {
      if (computes || node.spec->sizes_from.has(index)) {
        values.insert(node.input(index));
      }
    }
  }
  return values;
}

}  // namespace

Binder::Binder(const StageNodes& stage, const Slots& slots) {
  const std::unordered_set<const Value*> data_read = data_read_by(stage);
  for (size_t index = 0; index < stage.nodes.size(); ++index) {
    check_cancelled();
    Member member{stage.nodes[index], stage.at_bind[index]};
    for (const Value* input : member.node->inputs()) {
      if (input != nullptr && indices_.try_emplace(input, indices_.size()).second) {
        const size_t fact = indices_.size() - 1;
        const bool read = data_read.contains(input);
        if (input->constant) {
          constants_.push_back({input, fact, kLeftOut, read, read ? input->constant : Tensor()});
        } else {
          inputs_.push_back({input, fact, slots.at(input), read});
        }
      }
      member.inputs.push_back(input != nullptr ? indices_.at(input) : kLeftOut);
    }
    for (const Value* output : member.node->outputs()) {
      member.outputs.push_back(
          output != nullptr ? indices_.emplace(output, indices_.size()).first->second : kLeftOut);
    }
    members_.push_back(std::move(member));
  }
}

const Tensor& Binder::Source::tensor_in(Frame& frame) const {
  return (data_is_read ? frame[slot].on(host_device()) : frame[slot].datum()).tensor();
}

void Binder::fetch_sizes(Frame& frame) const {
  for (const Source& input : inputs_) {
    input.tensor_in(frame);
  }
}

bool Binder::can_bind(const Frame& frame) const {
  return std::ranges::all_of(inputs_, [&](const Source& input) {
    const Datum& datum = frame[input.slot].datum();
    return datum.kind() == Kind::kTensor &&
           (!input.data_is_read || datum.tensor().raw() != nullptr || datum.tensor().size() == 0);
  });
}

BoundSizes Binder::bind(Frame& frame, Team& team) const {
  BoundSizes sizes(*this);
  for (const Source& constant : constants_) {
    sizes.facts_[constant.fact] = {.type = constant.value->type, .constant = constant.constant};
    sizes.shapes_[constant.fact] = concrete_shape(*constant.value);
  }
  for (const Source& input : inputs_) {
    const Tensor& tensor = input.tensor_in(frame);
    require(tensor.element() == input.value->type.element,
            "\"{}\" has elements of type {} where {} was expected", input.value->name,
            tensor.element(), input.value->type.element);
    sizes.facts_[input.fact] =
        input.data_is_read ? Fact::of(tensor.clone()) : Fact{type_of(tensor)};
    sizes.shapes_[input.fact] = tensor.shape();
  }
  for (const Member& member : members_) {
    try {
      bind_member(member, sizes, team);
    } catch (const Error& error) {
      throw error.within(to_string(*member.node));
    }
  }
  return sizes;
}

void Binder::bind_member(const Member& member, BoundSizes& sizes, Team& team) const {
  const auto facts_at = [&](std::span<const size_t> indices) {
    SmallVector<Fact*, 8> facts;
    for (const size_t index : indices) {
      facts.push_back(index != kLeftOut ? &sizes.facts_[index] : nullptr);
    }
    return facts;
  };
  const auto inputs = facts_at(member.inputs);
  const auto outputs = facts_at(member.outputs);
  infer_outputs(*member.node, inputs, outputs);
  for (const size_t index : member.outputs) {
    if (index != kLeftOut) {
      sizes.shapes_[index] = concrete_shape(sizes.facts_[index]);
      element_count(sizes.shapes_[index]);  // Throws if it is too large to count.
    }
  }
  if (member.at_bind) {
    compute_constants(*member.node, inputs, outputs, team);
  }
}

BoundSizes::BoundSizes(const Binder& binder)
    : binder_(binder), facts_(binder.indices_.size()), shapes_(binder.indices_.size()) {}

const Shape& BoundSizes::shape(const Value* value) const {
  return shapes_[binder_.indices_.at(value)];
}

const Tensor& BoundSizes::data(const Value* value) const {
  return facts_[binder_.indices_.at(value)].constant;
}

bool BoundSizes::suit(Frame& frame) const {
  return std::ranges::all_of(binder_.inputs_, [&](const Binder::Source& input) {
    const Tensor& tensor = input.tensor_in(frame);
    const Fact& fact = facts_[input.fact];
    return input.data_is_read
               ? identical(tensor, fact.constant)
               : tensor.shape() == shapes_[input.fact] && tensor.element() == fact.type.element;
  });
}

double BoundSizes::flops(const Node& node) const {
  const auto facts_of = [&](const Values& values) {
    std::vector<Fact*> facts;
    for (const Value* value : values) {
      // The context is const below, so the rule cannot write to them.
      facts.push_back(value ? const_cast<Fact*>(&facts_[binder_.indices_.at(value)]) : nullptr);
    }
    return facts;
  };
  return node.rules->flops(InferContext(facts_of(node.inputs()), facts_of(node.outputs())));
}

}  // namespace ferrule
