// teardown SCENARIO MODEL PROVIDER [KEY=VALUE...]
//
// The model computes y = Relu(x + 1) for a list of floats. A scenario prints only what it is asked
// to report, and a check that fails aborts.

#include <dlfcn.h>
#include <pthread.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <map>
#include <memory>
#include <numeric>
#include <string>
#include <thread>
#include <vector>

#include "ferrule/ferrule.h"

namespace {

using namespace std::chrono_literals;

template <auto release>
struct Releaser {
  void operator()(auto* handle) const { release(handle); }
};

template <typename T, auto release>
using Handle = std::unique_ptr<T, Releaser<release>>;

using Env = Handle<ferrule_env, ferrule_env_release>;
using Source = Handle<ferrule_source, ferrule_source_release>;
using Options = Handle<ferrule_session_options, ferrule_session_options_release>;
using RunOptions = Handle<ferrule_run_options, ferrule_run_options_release>;
using Session = Handle<ferrule_session, ferrule_session_release>;
using Value = Handle<ferrule_value, ferrule_value_release>;
using Status = Handle<ferrule_status, ferrule_status_release>;

/// Enough for the pool to share the work.
constexpr int64_t kLength = 40'000;

void insist(bool condition, const char* complaint) {
  if (!condition) {
    std::fprintf(stderr, "%s\n", complaint);
    std::abort();
  }
}

void check(const ferrule_status* status) {
  insist(status == nullptr, status != nullptr ? ferrule_status_message(status) : "");
}

template <typename Owner, typename Make, typename... Args>
Owner create(Make make, Args... args) {
  typename Owner::pointer handle = nullptr;
  check(make(args..., &handle));
  return Owner(handle);
}

void await(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + 60s;
  while (!condition()) {
    insist(std::chrono::steady_clock::now() < deadline, "it waited in vain");
    std::this_thread::sleep_for(1ms);
  }
}

struct Subject {
  std::string model;
  std::string provider;
  std::map<std::string, std::string> options;
};

float element(int64_t index, int salt) {
  return static_cast<float>((index + salt) % 7 - 4);
}

Value make_input(int salt = 0) {
  std::vector<float> data(kLength);
  for (int64_t index = 0; index < kLength; ++index) {
    data[index] = element(index, salt);
  }
  return create<Value>(ferrule_tensor_create, FERRULE_FLOAT32, &kLength, 1, data.data());
}

void check_output(const Value& output, int salt = 0) {
  insist(ferrule_tensor_element_count(output.get()) == kLength, "the result has the wrong size");
  const auto* data = static_cast<const float*>(ferrule_tensor_data(output.get()));
  for (int64_t index = 0; index < kLength; ++index) {
    insist(data[index] == std::max(element(index, salt) + 1, 0.0F), "the result is wrong");
  }
}

Status try_run(const ferrule_session* session, const ferrule_value* input, Value& output,
               const ferrule_run_options* options = nullptr) {
  const char* input_name = "x";
  const char* output_name = "y";
  ferrule_value* result = nullptr;
  Status status(
      ferrule_session_run(session, options, &input_name, &input, 1, &output_name, &result, 1));
  output.reset(result);
  return status;
}

Value run(const ferrule_session* session, int salt = 0) {
  Value output;
  check(try_run(session, make_input(salt).get(), output).get());
  check_output(output, salt);
  return output;
}

/// Everything that a program holds for one model.
struct Handles {
  explicit Handles(const Subject& subject) {
    const ferrule_env_options settings{.struct_size = sizeof(settings), .threads = 2};
    env = create<Env>(ferrule_env_create, &settings);
    source = create<Source>(ferrule_source_from_path, subject.model.c_str());
    options = create<Options>(ferrule_session_options_create);
    check(ferrule_session_options_add_provider(options.get(), subject.provider.c_str()));
    check(ferrule_session_options_set_provider_option(options.get(), "strict", "1"));
    for (const auto& [key, value] : subject.options) {
      check(ferrule_session_options_set_provider_option(options.get(), key.c_str(), value.c_str()));
    }
  }

  Status try_load() {
    ferrule_session* loaded = nullptr;
    Status status(ferrule_session_create(env.get(), source.get(), options.get(), &loaded));
    session.reset(loaded);
    return status;
  }

  Handles& warm_up() {
    check(try_load().get());
    output = run(session.get());
    return *this;
  }

  Env env;
  Source source;
  Options options;
  Session session;
  Value output;
};

void set_plan(const Subject& subject, const char* plan) {
  std::ofstream(subject.options.at("plan")) << plan;
}

int count_calls(const Subject& subject, const std::string& step) {
  std::ifstream ledger(subject.options.at("ledger"));
  int count = 0;
  for (std::string line; std::getline(ledger, line);) {
    count += line.ends_with("call " + step) ? 1 : 0;
  }
  return count;
}

/// After each release, whatever is left still works.
void every_order(const Subject& subject) {
  std::array<int, 4> order{};
  std::iota(order.begin(), order.end(), 0);
  int orders = 0;
  do {
    Handle<void, dlclose> library(dlopen(subject.provider.c_str(), RTLD_NOW));
    Handles handles(subject);
    handles.warm_up();
    handles.options.reset();
    handles.source.reset();
    const std::array<std::function<void()>, order.size()> releases = {
        [&] { handles.env.reset(); }, [&] { handles.session.reset(); },
        [&] { handles.output.reset(); }, [&] { library.reset(); }};
    for (const int next : order) {
      releases[next]();
      if (handles.session) {
        run(handles.session.get(), next);
      }
      if (handles.output) {
        check_output(handles.output);
      }
    }
    ++orders;
  } while (std::next_permutation(order.begin(), order.end()));
  std::printf("%d orders\n", orders);
}

/// Needs the faulty provider, which holds the runs until every handle has gone.
void release_during_runs(const Subject& subject) {
  constexpr int kThreads = 3;
  auto handles = std::make_unique<Handles>(subject);
  check(handles->try_load().get());
  auto options = create<RunOptions>(ferrule_run_options_create);
  Value input = make_input();
  set_plan(subject, "bind linger");
  std::vector<std::thread> threads(kThreads);
  for (std::thread& thread : threads) {
    thread = std::thread(
        [](const ferrule_session* session, const ferrule_value* x, const ferrule_run_options* how) {
          Value output;
          check(try_run(session, x, output, how).get());
          check_output(output);
        },
        handles->session.get(), input.get(), options.get());
  }
  await([&] { return count_calls(subject, "bind") == kThreads; });
  handles.reset();
  options.reset();
  input.reset();
  set_plan(subject, "");
  std::ranges::for_each(threads, &std::thread::join);
}

void concurrent_runs(const Subject& subject) {
  Handles handles(subject);
  handles.warm_up();
  std::vector<std::thread> threads(4);
  int salt = 0;
  for (std::thread& thread : threads) {
    thread = std::thread([&, salt = ++salt] {
      ferrule_session* own = nullptr;
      check(ferrule_session_create(handles.env.get(), handles.source.get(), handles.options.get(),
                                   &own));
      const Session owned(own);
      for (int turn = 0; turn < 10; ++turn) {
        run(turn % 2 == 0 ? own : handles.session.get(), salt + turn);
      }
    });
  }
  std::ranges::for_each(threads, &std::thread::join);
}

/// Reachable to the end, so no leak.
Handles& leaked_handles(const Subject& subject) {
  static Handles* volatile handles = nullptr;
  handles = new Handles(subject);
  return handles->warm_up();
}

void never_released(const Subject& subject) {
  leaked_handles(subject);
}

/// Made before anything of a provider's, and so destroyed after it.
std::unique_ptr<Handles> early_static;

void in_static_objects(const Subject& subject) {
  early_static = std::make_unique<Handles>(subject);
  early_static->warm_up();
  static Handles middle(subject);
  middle.warm_up();
  static const Session kLate = std::move(Handles(subject).warm_up().session);
}

/// `work` is repeated on several threads while another exits. The main thread would have it easier.
void exit_during(const std::function<void()>& work) {
  static std::atomic<int> turns = 0;
  for (int thread = 0; thread < 3; ++thread) {
    std::thread([work] {
      while (true) {
        work();
        ++turns;
      }
    }).detach();
  }
  await([] { return turns >= 6; });
  std::thread([] { std::exit(0); }).join();
}

/// A slow exit may outlast the sleep of the threads that it has stopped.
void check_unless_exiting(const Status& status) {
  if (status && std::string(ferrule_status_message(status.get())).ends_with("no longer be used")) {
    std::this_thread::sleep_for(1h);
  }
  check(status.get());
}

void exit_during_runs(const Subject& subject) {
  const ferrule_session* session = leaked_handles(subject).session.get();
  exit_during([session] {
    Value output;
    check_unless_exiting(try_run(session, make_input().get(), output));
  });
}

void exit_during_loads(const Subject& subject) {
  exit_during([subject] { check_unless_exiting(Handles(subject).try_load()); });
}

/// Needs the faulty provider. The process exits while the provider's very first run is under way.
void exit_during_first_run(const Subject& subject) {
  static Handles* const handles = new Handles(subject);
  check(handles->try_load().get());
  set_plan(subject, "run linger");
  std::thread([] {
    check_unless_exiting(try_run(handles->session.get(), make_input().get(), handles->output));
  }).detach();
  await([&] { return count_calls(subject, "run") == 1; });
}

/// The end of the main thread is not that of the process.
void main_thread_ends_first(const Subject& subject) {
  std::thread([subject, main_thread = pthread_self()] {
    pthread_join(main_thread, nullptr);
    Handles(subject).warm_up();
    std::exit(0);
  }).detach();
  pthread_exit(nullptr);
}

/// A static object that joins its thread, as a server's pool does.
struct Worker {
  ~Worker() {
    if (thread.joinable()) {
      thread.join();
    }
  }

  std::thread thread;
} static_worker;

void exit_joining_a_thread(const Subject& subject) {
  const ferrule_session* session = leaked_handles(subject).session.get();
  static_worker.thread = std::thread([session] {
    Value output;
    Status status;
    while (!status) {
      status = try_run(session, make_input().get(), output);
      std::this_thread::sleep_for(1ms);
    }
    std::printf("%s\n", ferrule_status_message(status.get()));
  });
}

void print_log(void* /*user*/, ferrule_log_level level, const char* message) {
  std::printf("log %d %s\n", level, message);
}

/// Loads, runs twice with different inputs and releases, and prints what fails and what is logged.
void report(const Subject& subject) {
  Handles handles(subject);
  ferrule_env_set_log_callback(handles.env.get(), print_log, nullptr);
  const auto passed = [](const char* what, const Status& status) {
    std::printf("%s %d %s\n", what, status ? ferrule_status_code(status.get()) : FERRULE_OK,
                status ? ferrule_status_message(status.get()) : "");
    return !status;
  };
  const bool is_loaded = passed("load", handles.try_load());
  for (int salt = 0; is_loaded && salt < 2; ++salt) {
    if (passed("run", try_run(handles.session.get(), make_input(salt).get(), handles.output))) {
      check_output(handles.output, salt);
      continue;
    }
    set_plan(subject, "");
  }
}

/// Needs the faulty provider, over one with a queue. A run is cancelled with its work still queued,
/// and its input is freed. That work is done in the next run, and must spoil nothing.
void cancel_with_work_queued(const Subject& subject) {
  Handles handles(subject);
  check(handles.try_load().get());
  const auto options = create<RunOptions>(ferrule_run_options_create);
  set_plan(subject, "download linger");
  std::thread canceller([&] {
    await([&] { return count_calls(subject, "download") == 1; });
    ferrule_run_options_set_cancelled(options.get(), true);
  });
  const Status status =
      try_run(handles.session.get(), make_input(1).get(), handles.output, options.get());
  canceller.join();
  insist(status && ferrule_status_code(status.get()) == FERRULE_CANCELLED, "it was not cancelled");
  set_plan(subject, "");
  run(handles.session.get(), 2);
}

/// Needs the faulty provider, which logs during each run, from two threads.
void remove_log_callback(const Subject& subject) {
  struct Listener {
    std::atomic<int> messages = 0;
    std::atomic<bool> is_removed = false;
  };
  const auto listen = [](void* user, ferrule_log_level /*level*/, const char* /*message*/) {
    auto& listener = *static_cast<Listener*>(user);
    ++listener.messages;
    std::this_thread::sleep_for(1ms);
    insist(!listener.is_removed, "a callback ran after its removal");
  };
  std::array<Listener, 20> listeners;
  Handles handles(subject);
  handles.warm_up();
  const auto ignore = [](void* /*user*/, ferrule_log_level /*level*/, const char* /*message*/) {};
  ferrule_env_set_log_callback(handles.env.get(), ignore, nullptr);
  set_plan(subject, "run log");
  std::atomic<bool> is_done = false;
  std::thread runner([&] {
    while (!is_done) {
      run(handles.session.get());
    }
  });
  for (Listener& listener : listeners) {
    ferrule_env_set_log_callback(handles.env.get(), listen, &listener);
    await([&] { return listener.messages > 0; });
    ferrule_env_set_log_callback(handles.env.get(), ignore, nullptr);
    listener.is_removed = true;
  }
  is_done = true;
  runner.join();
}

/// Needs the faulty provider, isolated, so that its message outlasts the run.
void release_in_log_callback(const Subject& subject) {
  static std::atomic<ferrule_session*> doomed = nullptr;
  const auto release = [](void* /*user*/, ferrule_log_level /*level*/, const char* /*message*/) {
    await([] { return doomed != nullptr; });
    ferrule_session_release(doomed);
    doomed = nullptr;
  };
  Handles handles(subject);
  ferrule_env_set_log_callback(handles.env.get(), release, nullptr);
  set_plan(subject, "run log_aside");
  doomed = handles.warm_up().session.release();
  await([] { return doomed == nullptr; });
  ferrule_env_set_log_callback(handles.env.get(), nullptr, nullptr);
  set_plan(subject, "");
  handles.warm_up();
}

}  // namespace

int main(int count, char** arguments) {
  const std::map<std::string, void (*)(const Subject&)> scenarios = {
      {"every_order", every_order},
      {"release_during_runs", release_during_runs},
      {"concurrent_runs", concurrent_runs},
      {"never_released", never_released},
      {"in_static_objects", in_static_objects},
      {"exit_during_runs", exit_during_runs},
      {"exit_during_loads", exit_during_loads},
      {"exit_during_first_run", exit_during_first_run},
      {"exit_joining_a_thread", exit_joining_a_thread},
      {"main_thread_ends_first", main_thread_ends_first},
      {"release_in_log_callback", release_in_log_callback},
      {"report", report},
      {"cancel_with_work_queued", cancel_with_work_queued},
      {"remove_log_callback", remove_log_callback}};
  insist(count >= 4 && scenarios.contains(arguments[1]), "usage: SCENARIO MODEL PROVIDER [K=V...]");
  Subject subject{arguments[2], arguments[3]};
  for (const std::string& option : std::vector<std::string>(arguments + 4, arguments + count)) {
    subject.options[option.substr(0, option.find('='))] = option.substr(option.find('=') + 1);
  }
  scenarios.find(arguments[1])->second(subject);
}
