#include "generate/model/engine.h"

#include <algorithm>

namespace ferrule {

Tensor DecoderMemory::alignment(size_t /*row*/, int64_t /*begin*/, int64_t /*end*/) {
  refuse("a decoder that runs as it was exported does not show its attention");
}

const Offload* offload_of_output(const CompiledModel& compiled, size_t output) {
  const Graph* graph = &compiled.model().graph;
  const Node* node = graph->outputs()[output]->producer();
  // A merged model is one If, which leaves its results where its branches make them.
  while (node != nullptr && node->op == "If") {
    output = std::ranges::find(node->outputs(), graph->outputs()[output]) - node->outputs().begin();
    graph = node->bodies[0].graph.get();
    node = graph->outputs()[output]->producer();
  }
  return node != nullptr && node->is_offloaded() ? &compiled.lineup().offloads[node->provider]
                                                 : nullptr;
}

const Device& device_of_output(const CompiledModel& compiled, size_t output) {
  const Offload* offload = offload_of_output(compiled, output);
  return offload != nullptr && !offload->is_static() ? offload->provider->device() : host_device();
}

void copy_positions(const DeviceSpan<std::byte>& to, const DeviceSpan<std::byte>& from,
                    int64_t count, size_t row_bytes, int64_t begin, int64_t end) {
  const size_t bytes = (end - begin) * row_bytes;
  for (int64_t matrix = 0; matrix < count && bytes > 0; ++matrix) {
    const auto part_of = [&](const DeviceSpan<std::byte>& whole) {
      return whole.subspan(whole.size() / count * matrix + begin * row_bytes, bytes);
    };
    part_of(to).copy_from(part_of(from));
  }
}

}  // namespace ferrule
