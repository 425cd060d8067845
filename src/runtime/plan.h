#pragma once

#include <memory>
#include <vector>

#include "base/idle_cache.h"
#include "runtime/stage.h"

namespace ferrule {

/// A graph that is compiled into stages. It does not change, so any number of threads may run it.
class Plan {
 public:
  /// The graph must outlive the plan, which takes the data of its constants.
  Plan(Graph& graph, LoadState& state);

  size_t output_count() const { return outputs_.size(); }

  /// One run: set the inputs, execute, read the outputs.
  class Run {
   public:
    explicit Run(const Plan& plan);
    Run(const Run&) = delete;
    Run& operator=(const Run&) = delete;
    ~Run();

    void set_input(size_t index, Slot value);

    /// Asks for an output to be computed in this tensor. It is, where that saves a copy.
    void offer_output(size_t index, const Tensor& tensor);

    void execute(RunState& state);

    /// In place of `execute`: see `Stage::rehearse`.
    void rehearse(Team& team, SizesVisitor visit);

    /// It may be on any device, and share memory with an input, a constant or another output.
    Slot& output(size_t index);

   private:
    void set_constant_outputs();

    const Plan& plan_;
    std::unique_ptr<Frame> frame_;
  };

 private:
  static constexpr size_t kNoSlot = SIZE_MAX;

  struct Entry {
    std::unique_ptr<Stage> stage;
    std::vector<size_t> last_reads;  // The slots that nothing needs afterwards.
  };

  struct Output {
    size_t slot;
    Tensor constant;
    bool is_computed;
  };

  std::vector<Entry> stages_;
  std::vector<size_t> input_slots_;  // `kNoSlot` where nothing reads the input.
  std::vector<Output> outputs_;
  size_t slot_count_ = 0;
  mutable IdleCache<Frame> frames_;
};

}  // namespace ferrule
