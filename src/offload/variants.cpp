#include "offload/variants.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/idle_cache.h"
#include "base/memory.h"
#include "graph/transfer.h"
#include "offload/padding.h"
#include "offload/padding_proof.h"

namespace ferrule {
namespace {

constexpr size_t kMostLateVariants = 8;
constexpr size_t kMostIdleWorkspaces = 8;

}  // namespace

class Variants::Variant {
 public:
  Variant(const Variants& owner, std::shared_ptr<const Sizes> sizes,
          std::unique_ptr<Executable> executable)
      : partition_(owner.partition_),
        device_(owner.provider_.device()),
        sizes_(std::move(sizes)),
        executable_(std::move(executable)),
        idle_(kMostIdleWorkspaces) {}

  const Sizes& sizes() const { return *sizes_; }

  /// A measure of its work.
  double elements() const {
    double elements = 0;
    for (const Node* node : partition_.nodes) {
      for (const Value* output : node->outputs()) {
        elements += output ? static_cast<double>(element_count(sizes_->shape(output))) : 0;
      }
    }
    return elements;
  }

  bool is_for(const Sizes& sizes) const {
    return std::ranges::all_of(partition_.inputs, [&](const Value* input) {
      return sizes.shape(input) == sizes_->shape(input) &&
             (!sizes.data(input) || identical(sizes.data(input), sizes_->data(input)));
    });
  }

  void run(const Launch& launch) const {
    std::unique_ptr<Workspace> workspace = idle_.take_any();
    if (workspace == nullptr) {
      workspace = make_workspace(launch.team);
    }
    for (size_t index = 0; index < launch.inputs.size(); ++index) {
      if (!sizes_->data(partition_.inputs[index])) {  // Otherwise it was compiled in.
        workspace->input_list[index] = &workspace->inputs[index].bring_in(*launch.inputs[index]);
      }
    }
    for (size_t index = 0; index < launch.outputs.size(); ++index) {
      workspace->output_list[index] = &workspace->outputs[index].target(*launch.outputs[index]);
    }
    workspace->instance->run({workspace->input_list, workspace->output_list,
                              workspace->scratch.data(), launch.team, launch.observer});
    for (size_t index = 0; index < launch.outputs.size(); ++index) {
      workspace->outputs[index].bring_out(*launch.outputs[index]);
    }
    idle_.put(std::move(workspace));
  }

 private:
  /// An input or output at its padded size. Memory is taken only for the steps that are needed.
  class Dock {
   public:
    Dock(const Device& device, ElementType element, const Shape& shape)
        : device_(device), element_(element), shape_(shape) {}

    const Tensor& bring_in(const Tensor& given) {
      if (given.shape() != shape_) {
        copy_resized(given, on_host(given));
      }
      if (!device_.uses_host_memory()) {
        bytes_of(target(given)).copy_from(bytes_of(on_host(given)));
      }
      return target(given);
    }

    /// What the device is to read or write in place of the caller's tensor.
    const Tensor& target(const Tensor& given) {
      return device_.uses_host_memory() ? on_host(given) : lazily(on_device_, device_);
    }

    void bring_out(const Tensor& given) {
      if (!device_.uses_host_memory()) {
        bytes_of(on_host(given)).copy_from(bytes_of(on_device_));
      }
      if (given.shape() != shape_) {
        copy_resized(on_host(given), given);
      }
    }

   private:
    const Tensor& on_host(const Tensor& given) {
      return given.shape() == shape_ ? given : lazily(padded_, host_device());
    }

    const Tensor& lazily(Tensor& tensor, const Device& device) const {
      return tensor ? tensor : tensor = allocate_on(device, element_, shape_);
    }

    const Device& device_;
    ElementType element_;
    const Shape& shape_;
    Tensor padded_;
    Tensor on_device_;
  };

  /// All that one run needs. The sizes that a variant serves share these.
  struct Workspace {
    std::vector<Dock> inputs;
    std::vector<Dock> outputs;
    std::vector<const Tensor*> input_list;
    std::vector<const Tensor*> output_list;
    std::unique_ptr<Instance> instance;
    Memory scratch;
  };

  std::unique_ptr<Workspace> make_workspace(Team& team) const {
    auto workspace = std::make_unique<Workspace>();
    for (const Value* input : partition_.inputs) {
      workspace->inputs.emplace_back(device_, input->type.element, sizes_->shape(input));
    }
    for (const Value* output : partition_.outputs) {
      workspace->outputs.emplace_back(device_, output->type.element, sizes_->shape(output));
    }
    workspace->input_list.resize(partition_.inputs.size());
    workspace->output_list.resize(partition_.outputs.size());
    workspace->instance = executable_->bind(*sizes_, team);
    workspace->scratch = Memory(workspace->instance->scratch_bytes());
    return workspace;
  }

  const Partition& partition_;
  const Device& device_;
  std::shared_ptr<const Sizes> sizes_;
  std::unique_ptr<Executable> executable_;
  mutable IdleCache<Workspace> idle_;
};

class Variants::PaddedInstance final : public Instance {
 public:
  explicit PaddedInstance(std::shared_ptr<const Variant> variant) : variant_(std::move(variant)) {}

  size_t scratch_bytes() const override { return 0; }
  void run(const Launch& launch) override { variant_->run(launch); }

 private:
  std::shared_ptr<const Variant> variant_;
};

Variants::Variants(const Provider& provider, Partition partition)
    : provider_(provider), partition_(std::move(partition)) {}

Variants::~Variants() = default;

std::shared_ptr<const Variants::Variant> Variants::compile(std::shared_ptr<const Sizes> sizes,
                                                           Weights weights,
                                                           Services& services) const {
  std::unique_ptr<Executable> executable = provider_.compile(
      {partition_.nodes, partition_.inputs, partition_.outputs, std::move(weights), sizes.get()},
      services);
  return std::make_shared<Variant>(*this, std::move(sizes), std::move(executable));
}

void Variants::compile_ahead(std::shared_ptr<const Sizes> sizes, Services& services) {
  const auto is_known = [&](const auto& variant) { return variant->is_for(*sizes); };
  if (are_all_empty(partition_.outputs, *sizes) || std::ranges::any_of(ahead_, is_known)) {
    return;
  }
  ahead_.push_back(compile(std::move(sizes), partition_.weights, services));
  std::ranges::stable_sort(ahead_, {}, &Variant::elements);
}

std::unique_ptr<Instance> Variants::bind_ahead(const Sizes& exact) const {
  if (are_all_empty(partition_.outputs, exact)) {
    return std::make_unique<IdleInstance>();
  }
  for (const std::shared_ptr<const Variant>& variant : ahead_) {
    if (!why_padding_is_unsafe(partition_, exact, variant->sizes())) {
      return std::make_unique<PaddedInstance>(variant);
    }
  }
  return nullptr;
}

std::unique_ptr<Instance> Variants::bind_late(std::shared_ptr<const Sizes> sizes,
                                              FunctionRef<Weights()> recall_weights,
                                              Services& services) const {
  const std::lock_guard lock(late_mutex_);
  const auto found =
      std::ranges::find_if(late_, [&](const auto& variant) { return variant->is_for(*sizes); });
  if (found != late_.end()) {
    const DelayFork whole;
    std::rotate(found, found + 1, late_.end());
    return std::make_unique<PaddedInstance>(late_.back());
  }
  std::shared_ptr<const Variant> variant = compile(std::move(sizes), recall_weights(), services);
  ++compiled_late_;
  std::shared_ptr<const Variant> dropped;  // Its release calls the provider, so it goes last.
  const DelayFork whole;
  if (late_.size() == kMostLateVariants) {
    dropped = std::move(late_.front());
    late_.erase(late_.begin());
  }
  return std::make_unique<PaddedInstance>(late_.emplace_back(std::move(variant)));
}

}  // namespace ferrule
