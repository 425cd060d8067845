#pragma once

#include <span>
#include <vector>

#include "runtime/compiled_model.h"

namespace ferrule {

/// What static shapes add to a run: its inputs are held to their bounds, and padded along the
/// dimensions that the user vouches for. Those are padded here, for the whole model, because it is
/// of the model's inputs that the user speaks. The others are padded by each partition that can.
class BoundedRun final : public LateCompilation {
 public:
  /// Replaces the inputs that are to be padded with tensors that this keeps.
  BoundedRun(const CompiledModel& compiled, std::span<const Datum*> inputs, Team& team);

  bool is_padded() const { return !padded_.empty(); }

  /// An output of the padded run, cut to its true shape.
  Datum trim(size_t output, const Datum& result) const;

  std::shared_ptr<const Sizes> padded_sizes(const Segment& segment, Team& team) const override;
  Partition::Weights weights(const Partition& partition, Team& team) const override;
  WeightStore& weight_store() const override;

 private:
  void find_true_outputs(std::span<const Datum* const> inputs, Team& team);

  const CompiledModel& compiled_;
  InputShapes shapes_;  // As the plan gets them.
  std::vector<Datum> padded_;
  std::vector<Datum> true_outputs_;  // Without data.
};

}  // namespace ferrule
