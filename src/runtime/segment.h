#pragma once

#include <memory>
#include <vector>

#include "runtime/binder.h"
#include "runtime/idle_cache.h"
#include "runtime/schedule.h"
#include "runtime/stage.h"

namespace ferrule {

/// Nodes whose sizes are all known before any of them runs. For each new set of input shapes the
/// segment is bound: the host works out every size, and the provider lays out its steps. A warm run
/// finds that binding and launches it.
class Segment final : public Stage {
 public:
  Segment(const StageNodes& stage, const Slots& slots);
  ~Segment() override;

  void compile(LoadState& state) override;
  void run(Frame& frame, RunState& state) const override;

 private:
  struct Binding;

  /// A value, and its place in the frame.
  struct Crossing {
    const Value* value;
    size_t slot;
  };
  static constexpr size_t kFromBinding = SIZE_MAX;

  std::unique_ptr<Binding> bind(const Frame& frame, Team& team) const;
  void launch(Binding& binding, Frame& frame, RunState& state) const;

  const Provider& provider_;
  Binder binder_;
  Partition partition_;  // Until it is compiled.
  std::unique_ptr<Executable> executable_;
  std::vector<Crossing> inputs_;         // Of the partition. Shape arithmetic is `kFromBinding`.
  std::vector<Crossing> outputs_;        // Of the partition.
  std::vector<Crossing> bound_outputs_;  // Shape arithmetic that later stages read.
  mutable IdleCache<Binding> bindings_;
};

}  // namespace ferrule
