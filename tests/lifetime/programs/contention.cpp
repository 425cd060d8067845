// contention SCENARIO MODEL
//
// Several threads use one session at once. The model, of tests/lifetime/test_contention.py, takes a
// matrix x of any number of rows, and after `turns` turns of a loop that changes nothing returns
// y = Relu(2x) + x with its columns reversed. A scenario prints nothing; a check that fails aborts.

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <future>
#include <limits>
#include <map>
#include <thread>
#include <vector>

#include "ferrule/ferrule.hpp"

namespace {

using namespace std::chrono_literals;
using ferrule::Environment;
using ferrule::RunOptions;
using ferrule::Session;
using ferrule::Source;
using ferrule::Value;

constexpr int64_t kColumns = 128;
constexpr int64_t kForEver = std::numeric_limits<int64_t>::max();

void insist(bool condition, const char* complaint) {
  if (!condition) {
    std::fprintf(stderr, "%s\n", complaint);
    std::abort();
  }
}

/// The inputs of one run. The numbers have more sizes between them than a session keeps plans for.
class Request {
 public:
  explicit Request(int number, int64_t turns = 1)
      : x_(Value::tensor(FERRULE_FLOAT32, {int64_t{number % 23} * 3 + 1, kColumns})),
        turns_(Value::tensor<int64_t>({}, {turns})) {
    std::ranges::generate(x_.data<float>(), [&] { return static_cast<float>(++number % 11 - 5); });
  }

  ferrule::NamedValues inputs() const { return {{"x", x_}, {"turns", turns_}}; }

  void check(const std::vector<Value>& outputs) const {
    const std::span<const float> x = x_.data<float>();
    const std::span<const float> y = outputs.at(0).data<float>();
    insist(y.size() == x.size(), "the result has the wrong size");
    for (size_t index = 0; index < x.size(); ++index) {
      const size_t column = index % kColumns;
      const float mirrored = x[index - column + (kColumns - 1 - column)];
      insist(y[index] == std::max(2 * x[index], 0.0F) + mirrored, "the result is wrong");
    }
  }

  void run(const Session& session, const RunOptions* options = nullptr) const {
    check(session.run(inputs(), {}, options));
  }

 private:
  Value x_;
  Value turns_;
};

struct Model {
  Session load() const {
    ferrule::SessionOptions options;
    options.set_branches(2);
    return {environment, source, options};
  }

  Source source;
  Environment environment{ferrule_env_options{.threads = 3}};
};

/// Calls `work` with 0, 1, 2 and so on, on a thread that lasts as long as the result.
std::jthread keep_doing(const std::function<void(int)>& work) {
  return std::jthread([work](const std::stop_token& stop) {
    for (int number = 0; !stop.stop_requested(); ++number) {
      work(number);
    }
  });
}

void runs_and_loads(const Model& model) {
  const Session session = model.load();
  const ferrule::Profile profile;
  RunOptions profiled;
  profiled.set_profile(&profile);
  const std::jthread loader = keep_doing([&](int number) { Request(number).run(model.load()); });
  const std::jthread watcher = keep_doing([&](int /*number*/) {
    insist(!session.explain().empty() && !profile.summary_json().empty(), "a report is empty");
    std::this_thread::sleep_for(5ms);
  });
  std::vector<std::jthread> callers;
  for (const int stride : {1, 2, 5}) {
    callers.emplace_back([&, stride] {
      for (int turn = 0; turn < 30; ++turn) {
        Request(turn * stride).run(session, turn % 2 == 0 ? &profiled : nullptr);
      }
    });
  }
}

void expect_to_be_stopped(const Session& session, int number, const RunOptions& options) {
  try {
    Request(number, kForEver).run(session, &options);
    insist(false, "an endless run ended");
  } catch (const ferrule::Error& error) {
    insist(error.code() == FERRULE_CANCELLED, error.what());
  }
}

void cancellations(const Model& model) {
  const Session session = model.load();
  const std::jthread bystander = keep_doing([&](int number) { Request(number).run(session); });
  for (int number = 0; number < 20; ++number) {
    const RunOptions options;
    const bool has_deadline = number % 2 == 1;
    options.set_timeout(has_deadline ? number * 0.001 : 0);
    {
      const std::jthread one([&] { expect_to_be_stopped(session, number, options); });
      const std::jthread another([&] { expect_to_be_stopped(session, number + 9, options); });
      std::this_thread::sleep_for(number * 1ms);
      options.set_cancelled(!has_deadline);
    }
    Request(number).run(session);
  }
}

/// The runs are left to release the session, and one of them the environment and its pool.
void asynchronous_runs(Model model) {
  constexpr int kRuns = 60;
  static std::atomic<int> finished = 0;
  {
    const Model released = std::move(model);
    const Session session = released.load();
    const auto start_half = [&] {
      for (int number = 0; number < kRuns / 2; ++number) {
        const auto request = std::make_shared<const Request>(number);
        session.run_async(request->inputs(), [request](const auto& outputs, const auto& error) {
          insist(!error, "a run failed");
          request->check(outputs);
          ++finished;
        });
      }
    };
    const std::jthread other(start_half);
    Request(0).run(session);
    start_half();
  }
  while (finished < kRuns) {
    std::this_thread::sleep_for(1ms);
  }
}

void forks(const Model& model) {
  const Session session = model.load();
  const std::jthread runner = keep_doing([&](int number) { Request(number).run(session); });
  const std::jthread loader = keep_doing([&](int /*number*/) { model.load(); });
  for (int number = 0; number < 15; ++number) {
    Request(number).run(session);
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      Request(22 - number).run(session);
      Request(number).run(model.load());
      _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    insist(status == 0, "a child failed");
  }
}

}  // namespace

int main(int count, char** arguments) try {
  const std::map<std::string, std::function<void(Model)>> scenarios = {
      {"runs_and_loads", runs_and_loads},
      {"cancellations", cancellations},
      {"asynchronous_runs", asynchronous_runs},
      {"forks", forks}};
  insist(count == 3 && scenarios.contains(arguments[1]), "usage: SCENARIO MODEL");
  scenarios.at(arguments[1])({Source::from_path(arguments[2])});
} catch (const std::exception& error) {
  insist(false, error.what());
}
