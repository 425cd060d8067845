#pragma once

#include <memory>
#include <vector>

#include "runtime/stage.h"

namespace ferrule {

class Plan;

/// A node that the host evaluates by itself, because its sizes depend on data, because it handles
/// strings or sequences, or because it has bodies, each of which is a plan of its own. What
/// `If` and `Loop` only pass on stays on its device.
class HostNode final : public Stage {
 public:
  HostNode(const Node& node, const Slots& slots);
  ~HostNode() override;

  void compile(LoadState& state) override;
  void run(Frame& frame, RunState& state) const override;
  void rehearse(Frame& frame, Team& team, SizesVisitor visit) const override;

 private:
  class Bodies;

  static constexpr size_t kNoSlot = SIZE_MAX;

  /// The inputs that the operator hands from body to body without reading them.
  bool passes_on_input(size_t index) const;
  bool passes_on_result(size_t index) const;

  std::vector<Datum> rehearse_body(size_t body, Frame& frame, Team& team, SizesVisitor visit) const;

  const Node& node_;
  size_t first_capture_;
  std::vector<size_t> input_slots_;
  std::vector<Datum> constants_;  // For the inputs that have no slot.
  std::vector<size_t> output_slots_;
  std::vector<std::unique_ptr<Plan>> bodies_;
};

}  // namespace ferrule
