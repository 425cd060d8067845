#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "executable.h"

namespace ferrule::gpu {

/// A plan at concrete sizes: each step's parameters, and each slot's size and place.
class Instance {
 public:
  Instance(const Executable& executable, std::span<const HostValue* const> values);

  const Device& device() const { return executable_.device(); }
  size_t scratch_bytes() const { return scratch_bytes_; }

  void run(const ferrule_launch& launch);

  std::unique_ptr<Recording> record(const ferrule_launch& launch, bool repeats) const;

  /// Queues it. If its kernels check their data, this waits for them, and throws what they found.
  void submit(Recording& recording) const;

 private:
  struct BoundStep {
    size_t step;
    std::vector<int32_t> parameters;
  };

  struct Extent {
    size_t offset = 0;  // In the scratch memory or among the tables.
    size_t bytes = 0;
  };

  void bind_steps(const Binding& binding);
  void place_slots(const Binding& binding);
  Range range_of(size_t slot, const ferrule_launch& launch) const;

  const Executable& executable_;
  const Plan& plan_;
  std::vector<BoundStep> steps_;  // Those that have work at these sizes.
  std::vector<Extent> extents_;   // For each slot.
  size_t scratch_bytes_ = 0;
  std::unique_ptr<Buffer> tables_;
  /// The host pools its buffers, so the next run is likely to be in the same ones as the last.
  std::vector<std::pair<uint64_t, size_t>> last_places_;
  std::unique_ptr<Recording> last_recording_;
};

}  // namespace ferrule::gpu
