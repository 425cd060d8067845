#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/team.h"
#include "offload/offload.h"
#include "provider/provider.h"
#include "runtime/frame.h"

namespace ferrule {

class Arenas;
class BoundSizes;
class Segment;

/// What a segment of static shapes needs of its model to compile for sizes that were not foreseen.
class LateCompilation {
 public:
  /// The segment's sizes with the run's inputs raised to their buckets, along the dimensions where
  /// padding is safe for it. Null if they cannot be told.
  virtual std::shared_ptr<const Sizes> padded_sizes(const Segment& segment, Team& team) const = 0;

  /// Reads the model again, since the host has let go of them.
  virtual Partition::Weights weights(const Partition& partition, Team& team) const = 0;

  virtual WeightStore& weight_store() const = 0;

 protected:
  ~LateCompilation() = default;
};

/// What a run carries through all graphs.
struct RunState {
  Team& team;
  Arenas& arenas;
  StepObserver* observer = nullptr;
  bool repeats = false;  ///< As in `Launch`.
  const LateCompilation* late = nullptr;
};

/// What loading carries through all graphs.
struct LoadState {
  const Provider& host;
  std::span<const Offload> offloads;
  Services& services;
  std::vector<const Segment*> segments;  ///< Receives each, in running order.
  std::vector<Fallback> fallbacks;       ///< Receives each partition that does not compile.
};

/// Meets each segment whose sizes a rehearsal can tell.
using SizesVisitor = FunctionRef<void(const Segment&, std::shared_ptr<const BoundSizes>)>;

/// A part of a plan. It is made in two steps: every stage first takes the constants that it needs
/// from the graph, the graph then lets go of them, and so compiling can free each as it is packed.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual void compile(LoadState& state) = 0;

  /// Any number of threads may call this at once, each with its own frame.
  virtual void run(Frame& frame, RunState& state) const = 0;

  /// Works out sizes as `run` would, and computes nothing else. In the frame a tensor may lack its
  /// data, and a value whose shape cannot be told is empty.
  virtual void rehearse(Frame& frame, Team& team, SizesVisitor visit) const = 0;
};

/// For a rehearsal: a tensor without data.
inline Datum stand_in(ElementType element, Shape shape) {
  return Tensor::borrow(element, std::move(shape), nullptr);
}

/// As above if the type fixes the shape, and else nothing.
inline Datum stand_in(const Type& type) {
  const std::optional<Shape> shape = type.shape ? to_shape(*type.shape) : std::nullopt;
  return shape && type.is_tensor() ? stand_in(type.element, *shape) : Datum();
}

}  // namespace ferrule
