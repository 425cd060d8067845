#include "provider/library_executable.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "base/system.h"
#include "graph/copy.h"
#include "graph/transfer.h"
#include "provider/flat_graph.h"

namespace ferrule {
namespace {

template <typename T, auto ferrule_provider::*function>
using ProviderObject = std::unique_ptr<T, ProviderReleaser<T, function>>;

using ExecutableObject = ProviderObject<ferrule_executable, &ferrule_provider::release_executable>;
using InstanceObject = ProviderObject<ferrule_instance, &ferrule_provider::release_instance>;
using CaptureObject = ProviderObject<ferrule_capture, &ferrule_provider::release_capture>;

Excerpt excerpt_of(const Partition& partition) {
  return excerpt(partition.nodes, partition.outputs, [&](const Value& value) -> Fact {
    if (const auto weight = partition.weights.find(&value); weight != partition.weights.end()) {
      return Fact::of(weight->second);
    }
    if (partition.fixed_sizes == nullptr) {
      return {value.type};
    }
    return {.type = {value.type.element, to_dims(partition.fixed_sizes->shape(&value))},
            .constant = partition.fixed_sizes->data(&value)};
  });
}

class LibraryExecutable final : public Executable {
 public:
  LibraryExecutable(const LibraryDevice& device, const Partition& partition, Team& team);

  std::unique_ptr<Instance> bind(const Sizes& sizes, Team& team) const override;

 private:
  friend class LibraryInstance;

  const LibraryDevice& device_;
  const Connection& connection_;
  std::vector<const Node*> nodes_;
  std::vector<const Value*> values_;  // In the provider's order. Null for an output left out.
  std::vector<bool> is_input_;        // For each of those.
  std::vector<size_t> inputs_;        // For each of the provider's, which of the partition's it is.
  std::vector<const Value*> outputs_;
  ExecutableObject object_;
};

class LibraryInstance final : public Instance {
 public:
  LibraryInstance(const LibraryExecutable& executable, const FlatValues& values, Team& team)
      : executable_(executable),
        connection_(executable.connection_),
        object_(nullptr, {&connection_, "release an instance"}) {
    ferrule_instance* object = nullptr;
    connection_.call("bind to new sizes", team, [&](ferrule_call* call) {
      return connection_.table().bind(executable.object_.get(), call, values.all().data(),
                                      values.all().size(), &scratch_bytes_, &object);
    });
    object_.reset(object);
  }

  size_t scratch_bytes() const override { return is_on_host() ? scratch_bytes_ : 0; }

  void run(const Launch& launch) override {
    const int64_t begin = launch.observer != nullptr ? now_nanoseconds() : 0;
    find_places(launch);
    if (launch.repeats && !is_on_host() && connection_.table().capture != nullptr) {
      replay(launch);
    } else {
      const std::shared_ptr<Buffer> scratch = device_scratch();
      const ferrule_launch flat = flatten({scratch ? scratch->handle() : launch.scratch});
      connection_.call("run", launch.team, [&](ferrule_call* call) {
        return connection_.table().run(object_.get(), call, &flat);
      });
    }
    if (!std::exchange(has_run_, true)) {
      connection_.expect_new_statics();
    }
    if (launch.observer != nullptr) {
      executable_.device_.memory().wait();
      launch.observer->on_step({executable_.nodes_, false, "partition", begin, now_nanoseconds()});
    }
  }

 private:
  /// A recorded run, and the buffers that it pins.
  struct Capture {
    std::vector<ferrule_place> places;
    std::vector<std::shared_ptr<Buffer>> buffers;
    CaptureObject object;
  };

  /// A decoder alternates between two sets of buffers at most.
  static constexpr size_t kMostCaptures = 4;

  bool is_on_host() const { return connection_.has(FERRULE_DEVICE_USES_HOST_MEMORY); }

  std::shared_ptr<Buffer> device_scratch() const {
    return is_on_host() || scratch_bytes_ == 0 ? nullptr
                                               : executable_.device_.allocate(scratch_bytes_);
  }

  void find_places(const Launch& launch) {
    places_.clear();
    for (const size_t input : executable_.inputs_) {
      places_.push_back(to_place(bytes_of(*launch.inputs[input]).address()));
    }
    for (const Tensor* output : launch.outputs) {
      places_.push_back(to_place(bytes_of(*output).address()));
    }
  }

  ferrule_launch flatten(ferrule_place scratch) const {
    const size_t inputs = executable_.inputs_.size();
    return {.struct_size = sizeof(ferrule_launch),
            .inputs = places_.data(),
            .input_count = inputs,
            .outputs = places_.data() + inputs,
            .output_count = places_.size() - inputs,
            .scratch = scratch};
  }

  void replay(const Launch& launch) {
    const auto same = [](ferrule_place a, ferrule_place b) {
      return a.buffer == b.buffer && a.offset == b.offset;
    };
    const auto found = std::ranges::find_if(captures_, [&](const std::unique_ptr<Capture>& known) {
      return std::ranges::equal(known->places, places_, same);
    });
    const Capture& capture = found != captures_.end() ? **found : record(launch);
    connection_.call("replay a run", launch.team, [&](ferrule_call* call) {
      return connection_.table().replay(capture.object.get(), call);
    });
  }

  const Capture& record(const Launch& launch) {
    if (captures_.size() == kMostCaptures) {
      captures_.erase(captures_.begin());
    }
    auto capture = std::make_unique<Capture>(
        Capture{places_, {device_scratch()}, {nullptr, {&connection_, "release a capture"}}});
    const ferrule_launch flat =
        flatten({capture->buffers[0] ? capture->buffers[0]->handle() : nullptr});
    for (const size_t input : executable_.inputs_) {
      capture->buffers.push_back(launch.inputs[input]->buffer());
    }
    for (const Tensor* output : launch.outputs) {
      capture->buffers.push_back(output->buffer());
    }
    ferrule_capture* object = nullptr;
    connection_.call("capture a run", launch.team, [&](ferrule_call* call) {
      return connection_.table().capture(object_.get(), call, &flat, &object);
    });
    capture->object.reset(object);
    return *captures_.emplace_back(std::move(capture));
  }

  const LibraryExecutable& executable_;
  const Connection& connection_;
  size_t scratch_bytes_ = 0;
  bool has_run_ = false;
  InstanceObject object_;
  std::vector<std::unique_ptr<Capture>> captures_;  // After the instance, so released before it.
  std::vector<ferrule_place> places_;               // Of the run in progress.
};

LibraryExecutable::LibraryExecutable(const LibraryDevice& device, const Partition& partition,
                                     Team& team)
    : device_(device),
      connection_(device.connection()),
      nodes_(partition.nodes),
      outputs_(partition.outputs),
      object_(nullptr, {&connection_, "release an executable"}) {
  const Excerpt part = excerpt_of(partition);
  values_ = part.originals;
  is_input_.resize(values_.size());
  std::unordered_map<const Value*, size_t> positions;
  for (const Value* input : partition.inputs) {
    positions.emplace(input, positions.size());
  }
  for (const Value* input : part.graph.inputs()) {
    is_input_[input->id()] = true;
    inputs_.push_back(positions.at(values_[input->id()]));
  }
  const FlatGraph flat(part.graph, connection_.info().onnx_form);
  ferrule_executable* object = nullptr;
  connection_.call("compile", team, [&](ferrule_call* call) {
    return connection_.table().compile(connection_.handle(), call, flat.get(), &object);
  });
  object_.reset(object);
  connection_.expect_new_statics();
}

std::unique_ptr<Instance> LibraryExecutable::bind(const Sizes& sizes, Team& team) const {
  if (are_all_empty(outputs_, sizes)) {
    return std::make_unique<IdleInstance>();
  }
  FlatValues values;
  for (size_t index = 0; index < values_.size(); ++index) {
    if (const Value* value = values_[index]) {
      values.add(value->name.c_str(), {value->type.element, to_dims(sizes.shape(value))},
                 is_input_[index] ? sizes.data(value) : Tensor());
    } else {
      values.add("", {.shape = Dims{0}}, {});
    }
  }
  return std::make_unique<LibraryInstance>(*this, values, team);
}

}  // namespace

std::unique_ptr<Executable> compile_in_library(const LibraryDevice& device,
                                               const Partition& partition, Team& team) {
  return std::make_unique<LibraryExecutable>(device, partition, team);
}

}  // namespace ferrule
