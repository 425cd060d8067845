#include "diagnose/profile.h"

#include <algorithm>
#include <mutex>

#include "base/system.h"
#include "diagnose/json.h"
#include "graph/graph.h"

namespace ferrule {

Profile::Profile() : origin_(now_nanoseconds()) {}

Profile::Step Profile::describe(const StepEvent& event) {
  Step step{.kernel = std::string(event.kernel), .provider = std::string(event.provider)};
  for (const Node* node : event.nodes) {
    step.op += (step.op.empty() ? "" : "+") + node->op;
    for (const Origin& origin : node->origins) {
      step.positions.push_back(origin.position);
    }
  }
  std::ranges::sort(step.positions);
  step.positions.erase(std::unique(step.positions.begin(), step.positions.end()),
                       step.positions.end());
  const Origin& first = event.nodes.front()->origins.front();
  step.name = first.name.empty() ? first.op + "_" + std::to_string(first.position) : first.name;
  if (event.moves_data) {
    step.op = "(layout)";
  }
  return step;
}

void Profile::on_step(const StepEvent& event) {
  const std::lock_guard lock(mutex_);
  const Node* node = event.nodes.front();
  const auto [entry, is_new] = indices_.try_emplace(
      {node, node->op + node->origins.front().name, std::string(event.kernel)}, steps_.size());
  if (is_new) {
    steps_.push_back(describe(event));
  }
  Step& step = steps_[entry->second];
  step.shape.assign(event.shape.begin(), event.shape.end());
  step.calls += 1;
  step.nanoseconds += event.end - event.begin;
  step.flops += event.flops;
  record({entry->second, 0, event.begin, event.end, event.flops});
}

void Profile::on_run(int64_t begin, int64_t end) {
  const std::lock_guard lock(mutex_);
  runs_ += 1;
  run_nanoseconds_ += end - begin;
  record({kWholeRun, 0, begin, end, 0});
}

void Profile::record(const Event& event) {
  if (events_.size() < kMostEvents) {
    events_.emplace_back(event).thread = thread_id();
  }
}

std::string Profile::summary_json() const {
  const std::lock_guard lock(mutex_);
  const auto seconds = [](int64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e9; };
  Json steps = Json::array();
  for (const Step& step : steps_) {
    steps.push_back({{"name", step.name},
                     {"op", step.op},
                     {"kernel", step.kernel},
                     {"provider", step.provider},
                     {"positions", step.positions},
                     {"shape", step.shape},
                     {"calls", step.calls},
                     {"seconds", seconds(step.nanoseconds)},
                     {"flops", step.flops}});
  }
  return json_text({{"runs", runs_}, {"seconds", seconds(run_nanoseconds_)}, {"steps", steps}});
}

std::string Profile::trace_json() const {
  const std::lock_guard lock(mutex_);
  const auto microseconds = [](int64_t time) { return static_cast<double>(time) / 1e3; };
  std::string trace;
  for (const Event& event : events_) {
    const Step* step = event.step != kWholeRun ? &steps_[event.step] : nullptr;
    Json arguments = Json::object();
    if (step != nullptr) {
      arguments = {{"op_name", step->op},
                   {"kernel", step->kernel},
                   {"provider", step->provider},
                   {"positions", step->positions},
                   {"flops", event.flops}};
    }
    trace += trace.empty() ? "" : ",\n";
    trace += json_text({{"cat", step != nullptr ? "Node" : "Session"},
                        {"name", step != nullptr ? step->name : "model_run"},
                        {"ph", "X"},
                        {"pid", process_id()},
                        {"tid", event.thread},
                        {"ts", microseconds(event.begin - origin_)},
                        {"dur", microseconds(event.end - event.begin)},
                        {"args", arguments}});
  }
  return "[" + trace + "]\n";
}

}  // namespace ferrule
