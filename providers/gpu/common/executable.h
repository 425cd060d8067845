#pragma once

#include <memory>
#include <vector>

#include "device.h"

namespace ferrule::gpu {

void claim_nodes(const Device& device, ferrule_call* call, const ferrule_graph& graph);

/// A plan, with its kernels compiled and its weights uploaded.
class Executable {
 public:
  Executable(Device& device, ferrule_call* call, const ferrule_graph& graph);

  const ferrule_host& host() const { return device_.host(); }
  Device& device() const { return device_; }
  const Plan& plan() const { return plan_; }
  const Program& program(size_t step) const { return *programs_[step]; }

  /// Null unless the slot is a weight that has elements, and that a step reads.
  Buffer* weight(size_t slot) const { return weights_[slot].get(); }

 private:
  Device& device_;
  Plan plan_;
  std::vector<std::shared_ptr<const Program>> programs_;
  std::vector<std::unique_ptr<Buffer>> weights_;
};

}  // namespace ferrule::gpu
