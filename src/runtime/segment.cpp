#include "runtime/segment.h"

#include <unordered_set>
#include <utility>

#include "runtime/environment.h"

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
  BoundSizes sizes;
  std::unique_ptr<Instance> instance;
  std::vector<Shape> output_shapes;
  std::vector<const Tensor*> inputs;
  std::vector<const Tensor*> outputs;
};

Segment::Segment(const StageNodes& stage, const Slots& slots)
    : provider_(*stage.provider), binder_(stage, slots), bindings_(kMostIdleBindings) {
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
  executable_ = provider_.compile(std::exchange(partition_, {}), state.services);
}

std::unique_ptr<Segment::Binding> Segment::bind(const Frame& frame, Team& team) const {
  auto binding = std::make_unique<Binding>(Binding{binder_.bind(frame, team)});
  binding->instance = executable_->bind(binding->sizes, team.size());
  for (const Crossing& input : inputs_) {
    binding->inputs.push_back(&binding->sizes.data(input.value));
  }
  for (const Crossing& output : outputs_) {
    binding->output_shapes.push_back(binding->sizes.shape(output.value));
  }
  binding->outputs.resize(outputs_.size());
  return binding;
}

void Segment::run(Frame& frame, RunState& state) const {
  std::unique_ptr<Binding> binding =
      bindings_.take([&](const Binding& idle) { return idle.sizes.suit(frame); });
  if (binding == nullptr) {
    binding = bind(frame, state.team);
  }
  for (const Crossing& output : bound_outputs_) {
    frame[output.slot] = binding->sizes.data(output.value);
  }
  launch(*binding, frame, state);
  bindings_.put(std::move(binding));
}

void Segment::launch(Binding& binding, Frame& frame, RunState& state) const {
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (inputs_[index].slot != kFromBinding) {
      binding.inputs[index] = &frame[inputs_[index].slot].tensor();
    }
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    Datum& output = frame[outputs_[index].slot];
    const ElementType element = outputs_[index].value->type.element;
    const Shape& shape = binding.output_shapes[index];
    // The slot may already hold a tensor that the caller wants the result in.
    if (output.kind() != Kind::kTensor || output.tensor().element() != element ||
        output.tensor().shape() != shape) {
      const size_t bytes = element_count(shape) * element_size(element);
      output = Tensor(element, shape, provider_.device().allocate(bytes));
    }
    binding.outputs[index] = &output.tensor();
  }
  const size_t scratch_bytes = binding.instance->scratch_bytes();
  std::unique_ptr<Memory> arena = scratch_bytes > 0 ? state.arenas.lend(scratch_bytes) : nullptr;
  Annotator annotator(provider_, binding.sizes, state.observer);
  binding.instance->run({binding.inputs, binding.outputs, arena ? arena->data() : nullptr,
                         state.team, state.observer != nullptr ? &annotator : nullptr});
  if (arena != nullptr) {
    state.arenas.take_back(std::move(arena));
  }
}

}  // namespace ferrule
