#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <unordered_map>

#include "base/cancellation.h"
#include "base/fork.h"
#include "onnx/reader.h"
#include "runtime/compiled_model.h"
#include "runtime/environment.h"
#include "runtime/session_options.h"

namespace ferrule {

struct RunOptions {
  const Cancellation* cancellation = nullptr;
  StepObserver* observer = nullptr;
  bool repeats = false;  ///< As in `Launch`.
  int64_t timeout = 0;   ///< With `waited`, as in `Cancellation::Limits`.
  int64_t waited = 0;
};

/// A model that is ready to run. Any number of threads may run it at once.
class Session {
 public:
  /// A tensor may be on any device.
  struct Input {
    const char* name;
    const Datum* datum;
  };

  /// If the datum is a tensor, on any device, the result is written into it. If it is empty, it is
  /// replaced with a result that shares no memory with anything.
  struct Output {
    const char* name;
    Datum* datum;
    bool stays_on_device = false;  ///< Otherwise such a result is on the host.
  };

  /// The load stops as a run with the options `load` would.
  Session(std::shared_ptr<Environment> environment, const Source& source, SessionOptions options,
          const RunOptions& load = {});
  ~Session();

  /// Its ports and its metadata, and no graph.
  const Model& model() const { return interface_; }

  /// What runs now. It must not outlive the session.
  std::shared_ptr<const CompiledModel> compiled() const;

  /// As `compiled`, after loading the model again if a device was lost.
  std::shared_ptr<const CompiledModel> usable() const;

  void run(std::span<const Input> inputs, std::span<const Output> outputs,
           const RunOptions& options) const;

  /// Lends `work` the threads that a run with these options would have.
  void with_team(const RunOptions& options, FunctionRef<void(Team&)> work) const;

  /// A tensor on the device of one of its providers.
  Tensor zeros_on(std::string_view provider, ElementType element, const Shape& shape) const;

  /// Has a thread of the session's pool do `task`, which must keep the session alive and not throw.
  void submit(std::function<void()> task) const { pool().submit(std::move(task)); }

 private:
  class Effort;

  using Indices = std::unordered_map<std::string_view, size_t>;
  using InputList = SmallVector<const Datum*, 128>;

  ThreadPool& pool() const { return private_pool_ ? *private_pool_ : environment_->pool; }
  InputList gather(std::span<const Input> inputs) const;
  void run_on_latest(const InputList& inputs, std::span<const Output> outputs,
                     const RunState& state) const;
  void run_on(const CompiledModel& compiled, InputList inputs, std::span<const Output> outputs,
              RunState state) const;
  std::shared_ptr<const CompiledModel> replace(const CompiledModel& stale, const Fallback* fallback,
                                               Team& team) const;

  std::shared_ptr<Environment> environment_;
  SessionOptions options_;
  std::unique_ptr<ThreadPool> private_pool_;
  mutable std::shared_ptr<const CompiledModel> compiled_;
  bool may_change_;
  mutable Mutex compiled_mutex_;  // Guards the pointer, if it may change.
  mutable LongMutex reload_mutex_;
  Model interface_;
  std::vector<Datum> defaults_;  // For each input: its initializer, or nothing.
  Indices input_indices_;
  Indices output_indices_;
};

}  // namespace ferrule
