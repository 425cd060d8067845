#include "runtime/segment.h"

#include <unordered_set>
#include <utility>

#include "graph/transfer.h"
#include "offload/padding_proof.h"
#include "runtime/arenas.h"

namespace ferrule {
namespace {

/// Enough for a few shapes on a few threads. Binding again takes microseconds for each node.
constexpr size_t kMostIdleBindings = 16;

/// Adds what the host knows to a provider's account of a step.
class Annotator final : public StepObserver {
 public:
  Annotator(const Provider& provider, const BoundSizes& sizes, StepObserver* observer)
      : provider_(provider), sizes_(sizes), observer_(observer) {}

  void on_step(const StepEvent& reported) override {
    StepEvent event = reported;
    event.provider = provider_.name();
    if (!event.moves_data) {
      for (const Node* node : event.nodes) {
        event.flops += sizes_.flops(*node);
      }
    }
    if (const Value* output = event.nodes.back()->output(0)) {
      event.shape = sizes_.shape(output);
    }
    observer_->on_step(event);
  }

 private:
  const Provider& provider_;
  const BoundSizes& sizes_;
  StepObserver* observer_;
};

}  // namespace

struct Segment::Binding {
  std::shared_ptr<const BoundSizes> sizes;
  std::unique_ptr<Instance> instance;
  std::forward_list<Tensor> bound_inputs;  // Shape arithmetic, on the device.
  std::vector<Shape> output_shapes;
  std::vector<const Tensor*> inputs;
  std::vector<const Tensor*> outputs;
};

Segment::Segment(const StageNodes& stage, const Slots& slots, const LoadState& state)
    : offload_(stage.provider),
      provider_(stage.is_offloaded() ? *state.offloads[offload_].provider : state.host),
      is_static_(stage.is_offloaded() && state.offloads[offload_].is_static()),
      device_(is_static_ ? host_device() : provider_.device()),
      binder_(stage, slots),
      bindings_(kMostIdleBindings) {
  std::unordered_set<const Value*> bound;      // Made by shape arithmetic.
  std::unordered_set<const Value*> available;  // To the partition.
  for (size_t index = 0; index < stage.nodes.size(); ++index) {
    const Node& node = *stage.nodes[index];
    const bool at_bind = stage.at_bind[index];
    if (!at_bind) {
      partition_.nodes.push_back(&node);
      for (const Value* input : node.inputs()) {
        if (input != nullptr && input->constant) {
          partition_.weights.try_emplace(input, input->constant);
        } else if (input != nullptr && available.insert(input).second) {
          partition_.inputs.push_back(input);
          inputs_.push_back({input, bound.contains(input) ? kFromBinding : slots.at(input)});
        }
      }
    }
    for (const Value* output : node.outputs()) {
      (at_bind ? bound : available).insert(output);
      if (const auto slot = slots.find(output); slot != slots.end()) {
        (at_bind ? bound_outputs_ : outputs_).push_back({output, slot->second});
      }
    }
  }
  for (const Crossing& output : outputs_) {
    partition_.outputs.push_back(output.value);
  }
}

Segment::~Segment() = default;

void Segment::compile(LoadState& state) {
  state.segments.push_back(this);
  Partition whole{partition_.nodes, partition_.inputs, partition_.outputs,
                  std::exchange(partition_.weights, {})};
  if (is_static_) {
    variants_ = std::make_unique<Variants>(provider_, std::move(whole));
    return;
  }
  try {
    executable_ = provider_.compile(std::move(whole), state.services);
  } catch (const Error& error) {
    state.fallbacks.push_back(fall_back(error));
  }
}

Fallback Segment::fall_back(const Error& error) const {
  if (offload_ == Node::kNotOffloaded || !is_reason_to_fall_back(error)) {
    throw error;
  }
  return {offload_, file_indices(partition_.nodes), error.what()};
}

std::unique_ptr<Segment::Binding> Segment::bind(Frame& frame, RunState& state) const {
  const ChargeTo cache(MemoryUse::kCaches);
  auto binding = std::make_unique<Binding>();
  binding->sizes = std::make_shared<BoundSizes>(binder_.bind(frame, state.team));
  const BoundSizes& sizes = *binding->sizes;
  binding->instance =
      is_static_ ? bind_static(binding->sizes, state) : executable_->bind(sizes, state.team);
  for (const Crossing& input : inputs_) {
    binding->inputs.push_back(
        input.slot == kFromBinding
            ? &binding->bound_inputs.emplace_front(on_device(sizes.data(input.value), device_))
            : nullptr);
  }
  for (const Crossing& output : outputs_) {
    binding->output_shapes.push_back(sizes.shape(output.value));
  }
  binding->outputs.resize(outputs_.size());
  return binding;
}

std::unique_ptr<Instance> Segment::bind_static(const std::shared_ptr<const BoundSizes>& sizes,
                                               RunState& state) const {
  if (std::unique_ptr<Instance> instance = variants_->bind_ahead(*sizes)) {
    return instance;
  }
  std::shared_ptr<const Sizes> wanted = state.late->padded_sizes(*this, state.team);
  if (wanted == nullptr || why_padding_is_unsafe(partition_, *sizes, *wanted)) {
    wanted = sizes;
  }
  bool has_weights = false;
  const auto recall = [&] {
    Partition::Weights weights = state.late->weights(partition_, state.team);
    has_weights = true;
    return weights;
  };
  Services services{state.team, state.late->weight_store()};
  try {
    return variants_->bind_late(wanted, recall, services);
  } catch (const Error& error) {
    if (!has_weights) {
      throw;
    }
    throw LateFallback{fall_back(error)};
  }
}

void Segment::run(Frame& frame, RunState& state) const {
  binder_.fetch_sizes(frame);
  std::unique_ptr<Binding> binding =
      bindings_.take([&](const Binding& idle) { return idle.sizes->suit(frame); });
  if (binding == nullptr) {
    binding = bind(frame, state);
  }
  for (const Crossing& output : bound_outputs_) {
    frame[output.slot] = Datum(binding->sizes->data(output.value));
  }
  launch(*binding, frame, state);
  bindings_.put(std::move(binding));
}

void Segment::rehearse(Frame& frame, Team& team, SizesVisitor visit) const {
  if (!binder_.can_bind(frame)) {
    for (const std::vector<Crossing>* outputs : {&outputs_, &bound_outputs_}) {
      for (const Crossing& output : *outputs) {
        frame[output.slot] = stand_in(output.value->type);
      }
    }
    return;
  }
  const auto sizes = std::make_shared<const BoundSizes>(binder_.bind(frame, team));
  for (const Crossing& output : outputs_) {
    frame[output.slot] = stand_in(output.value->type.element, sizes->shape(output.value));
  }
  for (const Crossing& output : bound_outputs_) {
    frame[output.slot] = Datum(sizes->data(output.value));
  }
  visit(*this, sizes);
}

void Segment::launch(Binding& binding, Frame& frame, RunState& state) const {
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (inputs_[index].slot != kFromBinding) {
      binding.inputs[index] = &frame[inputs_[index].slot].on(device_).tensor();
    }
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    Slot& output = frame[outputs_[index].slot];
    const ElementType element = outputs_[index].value->type.element;
    const Shape& shape = binding.output_shapes[index];
    // The slot may already hold a tensor that the caller wants the result in.
    const Datum& offered = output.datum();
    if (offered.kind() != Kind::kTensor || offered.tensor().element() != element ||
        offered.tensor().shape() != shape || &device_of(offered.tensor()) != &device_) {
      output = Datum(allocate_on(device_, element, shape));
    }
    binding.outputs[index] = &output.datum().tensor();
  }
  const Arenas::Loan arena(state.arenas, binding.instance->scratch_bytes());
  Annotator annotator(provider_, *binding.sizes, state.observer);
  binding.instance->run({binding.inputs, binding.outputs, arena.data(), state.team,
                         state.observer != nullptr ? &annotator : nullptr, state.repeats});
}

}  // namespace ferrule
