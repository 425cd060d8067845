#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/cancellation.h"
#include "graph/model.h"
#include "onnx/reader.h"
#include "optimize/optimize.h"
#include "runtime/environment.h"
#include "runtime/plan.h"
#include "runtime/ports.h"

namespace ferrule {

struct SessionOptions {
  /// The most threads of the environment's that a run uses; 0 for all.
  int threads = 0;
  Optimization optimization = Optimization::kAll;
  /// Short names, in the order of preference. The CPU takes what they leave.
  std::vector<std::string> providers;
  FixedDimensions fixed_dimensions;
  std::optional<int64_t> seed;
};

/// A model that is ready to run. It does not change, so any number of threads may run it at once.
class Session {
 public:
  struct Input {
    const char* name;
    const Datum* datum;
  };

  /// If the datum is a tensor, the result is written into it. If it is empty, it is replaced with a
  /// result that shares no memory with anything.
  struct Output {
    const char* name;
    Datum* datum;
  };

  Session(std::shared_ptr<Environment> environment, const Source& source,
          const SessionOptions& options);

  ~Session();

  const Model& model() const { return model_; }

  /// Both the cancellation and the observer may be null.
  void run(std::span<const Input> inputs, std::span<const Output> outputs,
           const Cancellation* cancellation, StepObserver* observer) const;

 private:
  using Indices = std::unordered_map<std::string_view, size_t>;

  void feed(Plan::Run& run, std::span<const Input> inputs) const;

  std::shared_ptr<Environment> environment_;
  std::vector<std::unique_ptr<Provider>> providers_;
  Model model_;
  std::unique_ptr<Plan> plan_;  // Refers to the graph and the providers, so it goes first.
  Indices input_indices_;
  Indices output_indices_;
  int threads_;
};

}  // namespace ferrule
