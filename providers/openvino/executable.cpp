#include "executable.h"

#include <chrono>
#include <cstddef>
#include <openvino/runtime/exception.hpp>

#include "common/failure.h"
#include "known_limits.h"
#include "model.h"

namespace ferrule::openvino {
namespace {

/// Only another thread can cancel a request, and handing a run to one takes time. So runs that are
/// known to be shorter than this stay on the caller's thread, and finish.
constexpr std::chrono::milliseconds kLongRun(100);
constexpr std::chrono::milliseconds kCancellationInterval(5);

std::shared_ptr<ov::Model> model_of(const Device& device, const ferrule_graph& graph) {
  // With static shapes, sizes may be known now that were not when the nodes were claimed.
  for (const HostNode* node : std::span(graph.nodes, graph.node_count)) {
    if (meets_empty_tensor(graph, *node)) {
      throw Failure(FERRULE_UNSUPPORTED, "{}: {}", node->label, kMishandlesEmpty);
    }
  }
  std::shared_ptr<ov::Model> model =
      device.read({static_cast<const char*>(graph.onnx), graph.onnx_size});
  attach_weights(*model, graph, Weights::kCopied);
  restore_sizes(*model, graph);
  keep_infinities(*model);
  if (model->inputs().size() != graph.input_count ||
      model->outputs().size() != graph.output_count) {
    throw Failure(FERRULE_FAILED, "OpenVINO changed the number of inputs or outputs");
  }
  return model;
}

}  // namespace

Executable::Executable(Device& device, ferrule_call* call, const ferrule_graph& graph)
    : host_(device.host()),
      inputs_(graph.inputs, graph.inputs + graph.input_count),
      outputs_(graph.outputs, graph.outputs + graph.output_count),
      ranges_(InputRange::all_of(graph)) {
  const std::shared_ptr<ov::Model> model = model_of(device, graph);
  check_cancelled(host_, call);
  model_ = device.compile(model, call);
  idle_.push_back(model_.create_infer_request());
}

Executable::Requests Executable::borrow_request() {
  Requests borrowed;
  {
    const std::lock_guard lock(mutex_);
    if (!idle_.empty()) {
      borrowed.splice(borrowed.end(), idle_, idle_.begin());
      return borrowed;
    }
  }
  borrowed.push_back(model_.create_infer_request());
  return borrowed;
}

void Executable::give_back(Requests& borrowed) {
  const std::lock_guard lock(mutex_);
  idle_.splice(idle_.begin(), borrowed);
}

ov::Tensor Instance::Port::at(ferrule_place place) const {
  if (ov::shape_size(shape) == 0) {
    return {element, shape};
  }
  return {element, shape, static_cast<void*>(static_cast<std::byte*>(place.buffer) + place.offset)};
}

Instance::Instance(Executable& executable, std::span<const HostValue* const> values)
    : executable_(executable) {
  const auto port_of = [&](size_t index) {
    return Port{element_of(*values[index]), shape_of(*values[index]).to_shape()};
  };
  std::ranges::transform(executable.inputs_, std::back_inserter(inputs_), port_of);
  std::ranges::transform(executable.outputs_, std::back_inserter(outputs_), port_of);
  for (const InputRange& range : executable.ranges_) {
    ranges_.push_back(range.bound_to(values));
  }
}

void Instance::run(ferrule_call* call, const ferrule_launch& launch) {
  for (const InputRange& range : ranges_) {
    range.check(launch);
  }
  // A request that fails is not given back.
  Executable::Requests borrowed = executable_.borrow_request();
  ov::InferRequest& request = borrowed.front();
  for (size_t index = 0; index < inputs_.size(); ++index) {
    request.set_input_tensor(index, inputs_[index].at(launch.inputs[index]));
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    request.set_output_tensor(index, outputs_[index].at(launch.outputs[index]));
  }
  infer(request, call);
  for (size_t index = 0; index < outputs_.size(); ++index) {
    if (const ov::Tensor made = request.get_output_tensor(index);
        made.get_shape() != outputs_[index].shape) {
      throw Failure(FERRULE_FAILED, "OpenVINO made a result of shape {}, where {} is right",
                    made.get_shape().to_string(), outputs_[index].shape.to_string());
    }
  }
  executable_.give_back(borrowed);
}

void Instance::infer(ov::InferRequest& request, ferrule_call* call) {
  const auto begin = std::chrono::steady_clock::now();
  if (may_take_long_) {
    request.start_async();
    while (!request.wait_for(kCancellationInterval)) {
      if (host().cancelled(call)) {
        request.cancel();
        try {
          request.wait();  // Destroying it now would undo the cancellation.
        } catch (const ov::Cancelled&) {
          throw Failure(FERRULE_CANCELLED, "the caller gave up");
        }
        break;
      }
    }
  } else {
    request.infer();
  }
  may_take_long_ = std::chrono::steady_clock::now() - begin > kLongRun;
}

}  // namespace ferrule::openvino
