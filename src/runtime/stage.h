#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <vector>

#include "base/team.h"
#include "graph/datum.h"
#include "provider/provider.h"

namespace ferrule {

class Arenas;

/// The values that pass between the stages of one run of a graph, each in its slot.
using Frame = std::vector<Datum>;

/// The slot of each such value.
using Slots = std::unordered_map<const Value*, size_t>;

/// What a run carries through all graphs.
struct RunState {
  Team& team;
  Arenas& arenas;
  StepObserver* observer = nullptr;
};

/// What loading carries through all graphs.
struct LoadState {
  std::span<const std::unique_ptr<Provider>> providers;
  Services& services;
};

/// A part of a plan. It is made in two steps: every stage first takes the constants that it needs
/// from the graph, the graph then lets go of them, and so compiling can free each as it is packed.
class Stage {
 public:
  virtual ~Stage() = default;

  virtual void compile(LoadState& state) = 0;

  /// Any number of threads may call this at once, each with its own frame.
  virtual void run(Frame& frame, RunState& state) const = 0;
};

}  // namespace ferrule
