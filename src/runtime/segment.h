#pragma once

#include <memory>
#include <vector>

#include "base/idle_cache.h"
#include "offload/schedule.h"
#include "offload/variants.h"
#include "runtime/binder.h"
#include "runtime/stage.h"

namespace ferrule {

/// Thrown by a run in which a partition of static shapes did not compile.
struct LateFallback {
  Fallback fallback;
};

/// Nodes whose sizes are all known before any of them runs. For each new set of input shapes the
/// segment is bound: the host works out every size, and the provider lays out its steps. A warm run
/// finds that binding and launches it.
class Segment final : public Stage {
 public:
  Segment(const StageNodes& stage, const Slots& slots, const LoadState& state);
  ~Segment() override;

  void compile(LoadState& state) override;
  void run(Frame& frame, RunState& state) const override;
  void rehearse(Frame& frame, Team& team, SizesVisitor visit) const override;

  /// As `Node::provider`.
  size_t offload() const { return offload_; }

  /// Without its weights.
  const Partition& partition() const { return partition_; }

  /// Null unless its shapes are static.
  Variants* variants() const { return variants_.get(); }

  /// What to do about an error from compiling it. Rethrows one that is no reason to fall back.
  Fallback fall_back(const Error& error) const;

 private:
  struct Binding;

  /// A value, and its place in the frame.
  struct Crossing {
    const Value* value;
    size_t slot;
  };
  static constexpr size_t kFromBinding = SIZE_MAX;

  std::unique_ptr<Binding> bind(Frame& frame, RunState& state) const;
  std::unique_ptr<Instance> bind_static(const std::shared_ptr<const BoundSizes>& sizes,
                                        RunState& state) const;
  void launch(Binding& binding, Frame& frame, RunState& state) const;

  size_t offload_;
  const Provider& provider_;
  bool is_static_;
  const Device& device_;  // Where the instances take and give their tensors.
  Binder binder_;
  Partition partition_;
  std::unique_ptr<Executable> executable_;
  std::unique_ptr<Variants> variants_;   // In place of the executable.
  std::vector<Crossing> inputs_;         // Of the partition. Shape arithmetic is `kFromBinding`.
  std::vector<Crossing> outputs_;        // Of the partition.
  std::vector<Crossing> bound_outputs_;  // Shape arithmetic that later stages read.
  mutable IdleCache<Binding> bindings_;
};

}  // namespace ferrule
