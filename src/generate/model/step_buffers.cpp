#include "generate/model/step_buffers.h"

#include <utility>

#include "graph/transfer.h"

namespace ferrule {

StepBuffers::StepBuffers(const EngineParts& parts, std::shared_ptr<const CompiledModel> model,
                         int64_t count, int64_t room)
    : compiled(std::move(model)),
      slots(count),
      capacity(room),
      logits(*parts.selector, device_of_output(*compiled, InPlacePorts::kLogits), slots,
             parts.config.settings.vocabulary) {
  const Model& ports = parts.session->model();
  const Device& device = device_of_output(*compiled, InPlacePorts::kFirstUpdatedCache);
  tensors.reserve(ports.inputs.size());
  for (const Shape& shape : {Shape{slots, 1}, Shape{slots}, Shape{slots, 1}}) {
    tensors.emplace_back(allocate_on(device, ElementType::kInt64, shape));
  }
  outputs.push_back({ports.outputs[InPlacePorts::kLogits].name.c_str(), &logits.all()});
  for (size_t index = outputs.size(); index < ports.outputs.size(); ++index) {
    const std::vector<Port::Dimension>& sizes = *ports.outputs[index].dimensions;
    tensors.emplace_back(allocate_on(device_of_output(*compiled, index), ElementType::kFloat32,
                                     {slots, sizes[1].size, capacity, sizes[3].size}));
    outputs.push_back({ports.outputs[index].name.c_str(), &tensors.back()});
  }
  for (size_t index = 0; index < tensors.size(); ++index) {
    inputs.push_back({ports.inputs[index].name.c_str(), &tensors[index]});
  }
  for (const Port& source_cache : std::span(ports.inputs).subspan(tensors.size())) {
    inputs.push_back({source_cache.name.c_str(), nullptr});
  }
}

void StepBuffers::upload(InPlacePorts::Input input, std::span<const int64_t> numbers) const {
  bytes_of(tensors[input].tensor()).upload(std::as_bytes(numbers));
}

void StepBuffers::copy_cache(size_t slot, const StepBuffers& source, size_t source_slot,
                             int64_t begin, int64_t end) const {
  const auto part_of = [](const Tensor& cache, size_t index) {
    const size_t bytes = cache.bytes() / cache.shape()[0];
    return bytes_of(cache).subspan(index * bytes, bytes);
  };
  for (size_t index = InPlacePorts::kFirstCache; index < tensors.size() && begin < end; ++index) {
    const Tensor& cache = tensors[index].tensor();
    const DeviceSpan<std::byte> to = part_of(cache, slot);
    const DeviceSpan<std::byte> from = part_of(source.tensors[index].tensor(), source_slot);
    if (!to.device().uses_host_memory() && source.capacity == capacity) {
      to.copy_from(from);  // There, a command costs more than its bytes.
    } else {
      copy_positions(to, from, cache.shape()[1], cache.shape()[3] * sizeof(float), begin, end);
    }
  }
}

}  // namespace ferrule
