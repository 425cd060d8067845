#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "base/fork.h"
#include "provider/step_observer.h"

namespace ferrule {

/// Records the steps of any number of runs, from any number of threads. It refers to no session.
class Profile final : public StepObserver {
 public:
  Profile();

  void on_step(const StepEvent& event) override;
  void on_run(int64_t begin, int64_t end);

  /// As ferrule.h describes them.
  std::string summary_json() const;
  std::string trace_json() const;

 private:
  /// Bounds the memory of a profile that is left on. Totals go on counting beyond it.
  static constexpr size_t kMostEvents = 1'000'000;
  static constexpr size_t kWholeRun = SIZE_MAX;

  struct Step {
    std::string name;
    std::string op;
    std::string kernel;
    std::string provider;
    std::vector<int64_t> positions;
    std::vector<int64_t> shape;
    int64_t calls = 0;
    int64_t nanoseconds = 0;
    double flops = 0;
  };

  struct Event {
    size_t step;  // Or `kWholeRun`.
    int64_t thread;
    int64_t begin;
    int64_t end;
    double flops;
  };

  static Step describe(const StepEvent& event);
  void record(const Event& event);

  mutable Mutex mutex_;
  int64_t origin_;
  std::vector<Step> steps_;
  // By first node and kernel. A later session's node may have the address, so its name counts too.
  std::map<std::tuple<const Node*, std::string, std::string>, size_t> indices_;
  std::vector<Event> events_;
  int64_t runs_ = 0;
  int64_t run_nanoseconds_ = 0;
};

}  // namespace ferrule
