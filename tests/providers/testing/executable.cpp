#include "executable.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fault.h"

namespace testing_provider {
namespace {

Layouts layouts_of(std::span<const ferrule_graph_value* const> values) {
  Layouts layouts;
  for (const ferrule_graph_value* value : values) {
    const size_t rank = std::max<int64_t>(value->rank, 0);
    layouts.push_back({value->element_type, {value->shape, value->shape + rank}, value->bytes});
  }
  return layouts;
}

void require_compilable(const ferrule_graph& graph, const Options& options) {
  if (count(Counter::kCompiles) >= options.fail_compile_from) {
    throw ferrule::Error(FERRULE_FAILED, "it was told to compile no more");
  }
  for (const ferrule_graph_node* node : std::span(graph.nodes, graph.node_count)) {
    if (options.fail_compile_ops.contains(node->op)) {
      throw ferrule::Error(FERRULE_FAILED, std::string("it was told not to compile ") + node->op);
    }
  }
  for (const size_t input : std::span(graph.inputs, graph.input_count)) {
    const ferrule_graph_value& value = *graph.values[input];
    if (options.static_shapes &&
        (value.rank < 0 || std::count(value.shape, value.shape + value.rank, -1) > 0)) {
      throw ferrule::Error(FERRULE_FAILED, "the host gave an input without its sizes");
    }
  }
}

std::string value_name(size_t index) {
  return std::string("v").append(std::to_string(index));
}

/// The memory of one run.
struct Ranges {
  std::vector<Range> inputs;
  std::vector<Range> outputs;
  Range scratch;
};

void execute(const Program& program, const Layouts& layouts, const Ranges& ranges,
             const Options& options) {
  std::ranges::fill(ranges.scratch.bytes, std::byte{0xff});
  std::vector<ferrule::Value> values;
  ferrule::NamedValues inputs;
  for (size_t port = 0; port < program.inputs.size(); ++port) {
    const Layout& layout = layouts[program.inputs[port]];
    const std::span<std::byte> bytes = ranges.inputs[port].bytes;
    values.push_back(bytes.empty() ? ferrule::Value::tensor(layout.type, layout.shape)
                                   : ferrule::Value::wrap(layout.type, layout.shape, bytes.data(),
                                                          bytes.size()));
    inputs.add(value_name(program.inputs[port]), values.back());
  }
  if (program.faulty_value) {
    const Layout& layout = layouts[*program.faulty_value];
    const bool shows = std::cmp_greater(layout.bytes / ferrule::element_type_size(layout.type),
                                        options.fault_above);
    if (shows && options.fault == "error") {
      throw ferrule::Error(FERRULE_FAILED, "a kernel failed");
    }
    const float size = options.fault == "nan" ? NAN : static_cast<float>(options.fault_size);
    inputs.add(kFaultInput,
               values.emplace_back(ferrule::Value::tensor<float>({}, {shows ? size : 0.0F})));
  }
  // The results are copied afterwards, since an output may be at the place of an input.
  const std::vector<ferrule::Value> results = program.session.run(inputs);
  for (size_t port = 0; port < results.size(); ++port) {
    if (!std::ranges::equal(results[port].shape(), layouts[program.outputs[port]].shape)) {
      throw ferrule::Error(FERRULE_FAILED, "an output does not have the shape that was bound");
    }
    std::ranges::copy(results[port].bytes(), ranges.outputs[port].bytes.begin());
  }
}

}  // namespace
}  // namespace testing_provider

using namespace testing_provider;

ferrule_executable::ferrule_executable(ferrule_device& owner, const ferrule_graph& graph)
    : device(owner), compiled_layouts(layouts_of({graph.values, graph.value_count})) {
  require_compilable(graph, device.options);
  Program made{{graph.inputs, graph.inputs + graph.input_count},
               {graph.outputs, graph.outputs + graph.output_count}};
  std::span bytes(static_cast<const std::byte*>(graph.onnx), graph.onnx_size);
  std::string faulty_model;
  if (const std::optional<size_t> node = faulty_node(graph, device.options)) {
    made.faulty_value = graph.nodes[*node]->outputs[0];
    faulty_model = with_fault(graph, *node);
    bytes = std::as_bytes(std::span(faulty_model));
  }
  ferrule::SessionOptions options;
  options.add_provider(device.options.engine);
  made.session = ferrule::Session(device.environment, ferrule::Source::from_memory(bytes), options);
  program = std::make_shared<Program>(std::move(made));
}

ferrule_instance::ferrule_instance(ferrule_executable& executable,
                                   std::span<const ferrule_graph_value* const> values)
    : device(executable.device), program(executable.program) {
  constexpr int64_t kRoomWithLeak = 8;
  count(Counter::kBinds);
  if (++device.binds > kRoomWithLeak && device.has_defect("leak")) {
    throw ferrule::Error(FERRULE_OUT_OF_MEMORY, "the device has no room for another instance");
  }
  Layouts bound = layouts_of(values);
  for (const size_t input : program->inputs) {
    if (device.options.static_shapes && bound[input] != executable.compiled_layouts[input]) {
      throw ferrule::Error(FERRULE_FAILED, "the host bound other sizes than it compiled for");
    }
  }
  if (device.has_defect("stale_sizes")) {
    std::call_once(executable.first_bind, [&] { executable.first_layouts = bound; });
    bound = executable.first_layouts;
  }
  layouts = std::make_shared<Layouts>(std::move(bound));
}

std::function<void()> ferrule_instance::prepare(const ferrule_launch& launch, bool snapshot) const {
  Ranges ranges{.scratch = device.range(launch.scratch, kScratchBytes)};
  for (size_t port = 0; port < launch.input_count; ++port) {
    Range range = device.range(launch.inputs[port], (*layouts)[program->inputs[port]].bytes);
    if (snapshot) {
      device.wait();
      auto copy = std::make_shared<std::vector<std::byte>>(range.bytes.begin(), range.bytes.end());
      range = {copy, *copy};
    }
    ranges.inputs.push_back(std::move(range));
  }
  for (size_t port = 0; port < launch.output_count; ++port) {
    ranges.outputs.push_back(
        device.range(launch.outputs[port], (*layouts)[program->outputs[port]].bytes));
  }
  return [program = program, layouts = layouts, ranges = std::move(ranges),
          options = &device.options] { execute(*program, *layouts, ranges, *options); };
}
