#include "executable.h"

#include "common/failure.h"
#include "kernels/table.h"
#include "support/narrow_float.h"

namespace ferrule::gpu {
namespace {

std::unique_ptr<Buffer> upload_weight(Driver& driver, const HostValue& value, Element format) {
  std::span bytes(static_cast<const std::byte*>(value.data), value.bytes);
  std::vector<uint16_t> halves;
  if (format != value.element_type) {
    halves.resize(value.bytes / sizeof(float));
    encode_float16(static_cast<const float*>(value.data), halves.data(), std::ssize(halves));
    bytes = std::as_bytes(std::span(halves));
  }
  if (bytes.empty()) {
    return nullptr;
  }
  std::unique_ptr<Buffer> buffer = driver.allocate(bytes.size());
  driver.upload({buffer.get(), 0, bytes.size()}, bytes.data());
  return buffer;
}

}  // namespace

void claim_nodes(const Device& device, ferrule_call* call, const ferrule_graph& graph) {
  Lowering lowering(graph, device.target(), find_operator);
  for (size_t index = 0; index < graph.node_count; ++index) {
    check_cancelled(device.host(), call);
    if (const std::optional<std::string> reason = lowering.try_alone(*graph.nodes[index])) {
      device.host().decline(call, index, reason->c_str());
    }
  }
}

Executable::Executable(Device& device, ferrule_call* call, const ferrule_graph& graph)
    : device_(device),
      plan_(Lowering(graph, device.target(), find_operator).lower_graph()),
      weights_(plan_.slots.size()) {
  for (Step& step : plan_.steps) {
    check_cancelled(device.host(), call);
    programs_.push_back(device.program_for(step));
    step.source.text = std::string();
    for (const BufferUse& use : step.source.buffers) {
      const Slot& slot = plan_.slots[use.slot];
      if (slot.kind == Slot::kWeight && weights_[use.slot] == nullptr) {
        weights_[use.slot] =
            upload_weight(device.driver(), *graph.values[slot.position], slot.format);
      }
    }
  }
}

}  // namespace ferrule::gpu
