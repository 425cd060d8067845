#include "runtime/bounded_run.h"

#include <utility>

#include "graph/transfer.h"
#include "offload/padding.h"
#include "ops/elementwise/convert.h"
#include "runtime/segment.h"

namespace ferrule {
namespace {

Tensor pad_element(ElementType element, double value) {
  if (kConvertible.has(element)) {
    return convert(Tensor::scalar(value), element);
  }
  Tensor zero(element, {});  // No other value can be given for strings or complex numbers.
  bytes_of(zero).zero();
  return zero;
}

}  // namespace

BoundedRun::BoundedRun(const CompiledModel& compiled, std::span<const Datum*> inputs, Team& team)
    : compiled_(compiled), shapes_(inputs.size()) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index]->kind() == Kind::kTensor) {
      shapes_[index] = inputs[index]->tensor().shape();
    }
  }
  const Bounds* vouching = nullptr;
  for (const Offload& offload : compiled.lineup().offloads) {
    offload.bounds.check(shapes_);
    if (vouching == nullptr && offload.pads_inputs()) {
      vouching = &offload.bounds;
    }
  }
  if (vouching == nullptr) {
    return;
  }
  const InputShapes given = shapes_;
  for (const Bounds::Dimension& dimension : vouching->dimensions()) {
    if (dimension.is_vouched_for) {
      Bounds::raise(shapes_, dimension);
    }
  }
  if (shapes_ == given) {
    return;
  }
  find_true_outputs(inputs, team);
  padded_.resize(inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (shapes_[index] != given[index]) {
      const Tensor input = on_device(inputs[index]->tensor(), host_device());
      padded_[index] = Tensor(input.element(), *shapes_[index]);
      copy_resized(input, padded_[index].tensor(),
                   pad_element(input.element(), vouching->pad_value(index)));
      inputs[index] = &padded_[index];
    }
  }
}

void BoundedRun::find_true_outputs(std::span<const Datum* const> inputs, Team& team) {
  Plan::Run run(compiled_.plan());
  for (size_t index = 0; index < inputs.size(); ++index) {
    run.set_input(index, *inputs[index]);
  }
  run.rehearse(team, [](const Segment&, const std::shared_ptr<const BoundSizes>&) {});
  for (size_t index = 0; index < compiled_.plan().output_count(); ++index) {
    true_outputs_.push_back(run.output(index).datum());
  }
}

Datum BoundedRun::trim(size_t output, const Datum& result) const {
  const std::string& name = compiled_.model().outputs[output].name;
  if (true_outputs_[output].kind() != Kind::kTensor) {
    refuse("pad_values cannot be used: the shape of output \"{}\" is not known without running it",
           name);
  }
  const Shape& shape = true_outputs_[output].tensor().shape();
  const Tensor& padded = result.tensor();
  require(std::ranges::equal(shape, padded.shape(), std::less_equal()),
          "pad_values cannot be used: output \"{}\" has shape {}, but {} when it is padded", name,
          shape, padded.shape());
  Tensor trimmed(padded.element(), shape);
  copy_resized(on_device(padded, host_device()), trimmed);
  return padded.element() == ElementType::kString ? trimmed.clone() : trimmed;
}

std::shared_ptr<const Sizes> BoundedRun::padded_sizes(const Segment& segment, Team& team) const {
  const Bounds& bounds = compiled_.lineup().offloads[segment.offload()].bounds;
  InputShapes shapes = shapes_;
  for (size_t index = 0; index < bounds.dimensions().size(); ++index) {
    if (!compiled_.padding_obstacles(segment)[index]) {
      Bounds::raise(shapes, bounds.dimensions()[index]);
    }
  }
  std::shared_ptr<const Sizes> found;
  const auto pick = [&](const Segment& met, std::shared_ptr<const BoundSizes> sizes) {
    if (&met == &segment) {
      found = std::move(sizes);
    }
  };
  try {
    compiled_.rehearse(shapes, team, pick);
  } catch (const Error&) {
    team.check_cancelled();  // Otherwise it is another part of the model that these sizes upset.
  }
  return found;
}

Partition::Weights BoundedRun::weights(const Partition& partition, Team& team) const {
  return compiled_.recall_weights(partition, team);
}

WeightStore& BoundedRun::weight_store() const {
  return compiled_.environment().weights;
}

}  // namespace ferrule
