#include "offload/variants.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "base/idle_cache.h"
#include "base/memory.h"
#include "graph/transfer.h"
#include "offload/padding.h"
#include "offload/padding_proof.h"
#include "support/integers.h"

namespace ferrule {
namespace {

constexpr size_t kMostLateVariants = 8;
constexpr size_t kMostIdleWorkspaces = 8;

/// Host memory for one run: pieces of the scratch that it was lent, and its own once that is spent.
class RunMemory {
 public:
  RunMemory(std::byte* lent, size_t bytes) : lent_(lent), lent_bytes_(bytes) {}

  std::byte* take(size_t bytes) {
    const size_t offset = needed_;
    needed_ += round_up(bytes, kAlignment);
    if (needed_ <= lent_bytes_) {
      return lent_ + offset;
    }
    const ChargeTo scratch(MemoryUse::kScratch);
    return own_.emplace_back(bytes).data();
  }

  /// The scratch that would have been enough.
  size_t needed() const { return needed_; }

 private:
  std::byte* lent_;
  size_t lent_bytes_;
  size_t needed_ = 0;
  std::vector<Memory> own_;
};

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

  /// What its last run needed, as a guess for the next.
  size_t scratch_bytes() const { return scratch_bytes_.load(); }

  void run(const Launch& launch, RunMemory& memory) const {
    std::unique_ptr<Workspace> workspace = idle_.take_any();
    if (workspace == nullptr) {
      workspace = make_workspace(launch.team);
    }
    for (size_t index = 0; index < launch.inputs.size(); ++index) {
      if (!sizes_->data(partition_.inputs[index])) {  // Otherwise it was compiled in.
        workspace->input_list[index] =
            &workspace->inputs[index].bring_in(*launch.inputs[index], memory);
      }
    }
    for (size_t index = 0; index < launch.outputs.size(); ++index) {
      workspace->output_list[index] =
          &workspace->outputs[index].target(*launch.outputs[index], memory);
    }
    workspace->instance->run({workspace->input_list, workspace->output_list,
                              memory.take(workspace->instance->scratch_bytes()), launch.team,
                              launch.observer});
    for (size_t index = 0; index < launch.outputs.size(); ++index) {
      workspace->outputs[index].bring_out(*launch.outputs[index], memory);
    }
    std::ranges::for_each(workspace->inputs, &Dock::clear);
    std::ranges::for_each(workspace->outputs, &Dock::clear);
    scratch_bytes_.store(memory.needed());
    idle_.put(std::move(workspace));
  }

 private:
  /// An input or output at its padded size. Memory is taken only for the steps that are needed.
  class Dock {
   public:
    Dock(const Device& device, ElementType element, const Shape& shape)
        : device_(device), element_(element), shape_(shape) {}

    const Tensor& bring_in(const Tensor& given, RunMemory& memory) {
      const Tensor& whole = on_host(given, memory);
      if (given.shape() != shape_) {
        copy_resized(given, whole);
      }
      if (!device_.uses_host_memory()) {
        bytes_of(target(given, memory)).copy_from(bytes_of(whole));
      }
      return target(given, memory);
    }

    /// What the device is to read or write in place of the caller's tensor.
    const Tensor& target(const Tensor& given, RunMemory& memory) {
      if (device_.uses_host_memory()) {
        return on_host(given, memory);
      }
      if (!on_device_) {
        on_device_ = allocate_on(device_, element_, shape_);
      }
      return on_device_;
    }

    void bring_out(const Tensor& given, RunMemory& memory) {
      const Tensor& whole = on_host(given, memory);
      if (!device_.uses_host_memory()) {
        bytes_of(whole).copy_from(bytes_of(on_device_));
      }
      if (given.shape() != shape_) {
        copy_resized(whole, given);
      }
    }

    void clear() {
      padded_ = {};
      on_device_ = {};
    }

   private:
    const Tensor& on_host(const Tensor& given, RunMemory& memory) {
      if (given.shape() == shape_) {
        return given;
      }
      if (!padded_) {
        const size_t bytes = element_count(shape_) * element_size(element_);
        padded_ = Tensor::borrow(element_, shape_, memory.take(bytes));
      }
      return padded_;
    }

    const Device& device_;
    ElementType element_;
    const Shape& shape_;
    Tensor padded_;
    Tensor on_device_;
  };

  /// All that one run needs, memory aside. The sizes that a variant serves share these.
  struct Workspace {
    std::vector<Dock> inputs;
    std::vector<Dock> outputs;
    std::vector<const Tensor*> input_list;
    std::vector<const Tensor*> output_list;
    std::unique_ptr<Instance> instance;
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
    return workspace;
  }

  const Partition& partition_;
  const Device& device_;
  std::shared_ptr<const Sizes> sizes_;
  std::unique_ptr<Executable> executable_;
  mutable IdleCache<Workspace> idle_;
  mutable std::atomic<size_t> scratch_bytes_ = 0;
};

class Variants::PaddedInstance final : public Instance {
 public:
  explicit PaddedInstance(std::shared_ptr<const Variant> variant)
      : variant_(std::move(variant)), scratch_bytes_(variant_->scratch_bytes()) {}

  size_t scratch_bytes() const override { return scratch_bytes_; }

  void run(const Launch& launch) override {
    RunMemory memory(launch.scratch, scratch_bytes_);
    variant_->run(launch, memory);
    scratch_bytes_ = memory.needed();
  }

 private:
  std::shared_ptr<const Variant> variant_;
  size_t scratch_bytes_;  // The provider tells its part only when the first run binds.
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
