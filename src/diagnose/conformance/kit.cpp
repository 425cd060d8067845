#include "diagnose/conformance/kit.h"

#include <algorithm>
#include <array>
#include <deque>
#include <exception>
#include <utility>

#include "base/thread.h"
#include "diagnose/conformance/cases.h"
#include "diagnose/conformance/memory.h"
#include "graph/transfer.h"

namespace ferrule::conformance {
namespace {

/// Odd, single, empty and then known again, so that a session is bound anew and goes back.
constexpr std::array<int64_t, 5> kSizes = {3, 1, 0, 17, 3};

/// Thrown by a check whose graph the provider does not take.
struct Declined {
  std::string reason;
};

/// A form, loaded on the provider and on `reference`.
class Specimen {
 public:
  Specimen(const std::shared_ptr<Environment>& environment, const SessionOptions& options,
           const Form& form)
      : form_(form),
        model_(form.model()),
        reference_(environment, source_of(model_), for_reference(options)),
        session_(environment, source_of(model_), options) {
    require_offloaded();
  }

  void check(int64_t n, uint32_t seed) const {
    const NamedData inputs = form_.inputs(n, seed);
    const Trial trial = try_run(session_, inputs);
    require_offloaded();  // With static shapes it is a run that compiles.
    judge(trial, inputs, text("with n = {}", n));
  }

  /// Whether none of it falls back, so that the provider meets the caller's own buffers.
  bool is_whole() const {
    const std::shared_ptr<const CompiledModel> compiled = session_.compiled();
    return compiled->lineup().offloads.empty() ||
           std::ranges::count(compiled->report().fates, NodeFate::kOnHost, &NodeFate::kind) == 0;
  }

  void check_all_sizes() const {
    uint32_t seed = 0;
    for (const int64_t n : kSizes) {
      check(form_.is_static ? Form::kStaticSize : n, ++seed);
    }
  }

  /// Runs in the same buffers of the device, which the host captures once and then replays.
  void check_replays(const Device& device) const {
    NamedData buffers = form_.inputs(Form::kStaticSize, 0);
    NamedData results = run_all(reference_, buffers);
    std::vector<Session::Input> inputs;
    std::vector<Session::Output> outputs;
    for (auto& [name, datum] : buffers) {
      datum = on_device(datum.tensor(), device);
      inputs.push_back({name.c_str(), &datum});
    }
    for (auto& [name, datum] : results) {
      datum = allocate_on(device, datum.tensor().element(), datum.tensor().shape());
      outputs.push_back({name.c_str(), &datum});
    }
    for (uint32_t round = 1; round <= 3; ++round) {
      const NamedData fresh = form_.inputs(Form::kStaticSize, round);
      for (const auto& [name, datum] : fresh) {
        bytes_of(buffers[name].tensor()).copy_from(bytes_of(datum.tensor()));
      }
      session_.run(inputs, outputs, {.repeats = true});
      Trial trial;
      for (const auto& [name, datum] : results) {
        trial.values[name] = on_device(datum.tensor(), host_device());
      }
      judge(trial, fresh, text("in replay {}", round));
    }
  }

 private:
  void require_offloaded() const {
    const std::shared_ptr<const CompiledModel> compiled = session_.compiled();
    if (compiled->lineup().offloads.empty()) {
      return;  // It is built in, and takes everything.
    }
    const std::string& problem = compiled->lineup().offloads[0].problem;
    require(problem.empty(), "{}", problem);
    const PlacementReport& report = compiled->report();
    if (std::ranges::count(report.fates, NodeFate::kOffloaded, &NodeFate::kind) == 0) {
      const Reasons& reasons = report.reasons[0];
      const auto reason = std::ranges::find_if_not(reasons, &std::string::empty);
      throw Declined{reason != reasons.end() ? *reason : "it was offered nothing"};
    }
  }

  void judge(const Trial& trial, const NamedData& inputs, const std::string& when) const {
    const Comparison comparison = trial.against(run_all(reference_, inputs), form_.tolerance());
    require(comparison.matches, "{}, {}", when, comparison.detail);
  }

  Form form_;
  std::string model_;
  Session reference_;
  Session session_;
};

class Kit {
 public:
  Kit(const std::shared_ptr<Environment>& environment, const ProviderRequest& request)
      : environment_(environment), request_(for_any_model(request)) {
    options_.optimization = Optimization::kNone;
    options_.providers = {request_};
  }

  std::vector<Check> run() {
    // Nothing else means anything without a device, or with memory that cannot be trusted.
    if (check_set_up() && check_memory()) {
      check_operators();
      check_capture();
      check_threads();
      check_lifetime();
    }
    return std::move(checks_);
  }

 private:
  bool check(const char* group, std::string_view name, FunctionRef<void()> body) {
    Check result{group, std::string(name)};
    try {
      body();
    } catch (const Declined& declined) {
      result = {group, result.name, Check::kDeclined, declined.reason};
    } catch (const Error& error) {
      pass_on_cancellation(error);
      result = {group, result.name, Check::kFailed, error.what()};
    }
    return checks_.emplace_back(std::move(result)).result == Check::kPassed;
  }

  /// Returns `condition`, and if that is false says why the group is left out.
  bool applies(bool condition, const char* group, const char* reason) {
    if (!condition) {
      checks_.push_back({group, "all", Check::kSkipped, reason});
    }
    return condition;
  }

  bool has_memory() const { return device_ != nullptr && !device_->memory().uses_host_memory(); }

  bool check_set_up() {
    if (is_built_in_provider(request_.name)) {
      open_providers(*environment_, options_.providers);  // For the sake of a wrong option.
      return true;
    }
    DeviceOptions own = parse_placement_options(request_.options).device;
    try {
      device_ = environment_->devices.open(request_.name, own);
    } catch (const Error& error) {
      pass_on_cancellation(error);
      if (error.code() == ErrorCode::kInvalidArgument) {
        throw;
      }
      checks_.push_back({"set-up", "it loads and opens a device", Check::kFailed, error.what()});
      return false;
    }
    checks_.push_back({"set-up", "it loads and opens a device"});
    check("set-up", "it refuses an unknown option", [&] {
      own.emplace("no_such_option", "1");
      try {
        environment_->devices.open(request_.name, own);
      } catch (const Error& error) {
        require(error.code() == ErrorCode::kInvalidArgument,
                "it did not give FERRULE_INVALID_ARGUMENT: {}", error.what());
        return;
      }
      fail(ErrorCode::kFailed, "it opened a device with the option no_such_option");
    });
    return check("set-up", "its table is consistent", [&] {
      const ferrule_provider& table = device_->connection().table();
      require(
          table.capture == nullptr || (table.replay != nullptr && table.release_capture != nullptr),
          "it has capture, but not both replay and release_capture");
    });
  }

  bool check_memory() {
    bool is_sound = true;
    if (applies(has_memory(), "memory", "it uses the host's memory")) {
      for (const MemoryCheck& one : memory_checks()) {
        is_sound &= check("memory", one.name, [&] { one.run(*device_); });
      }
    }
    return applies(is_sound, "operators", "its memory is not sound");
  }

  void check_operators() {
    for (const Form& form : forms()) {
      check("operators", form.name(), [&] {
        const Specimen specimen(environment_, options_, form);
        specimen.check_all_sizes();
        if (specimen.is_whole() && (!proven_ || proven_->is_static || !form.is_static)) {
          proven_ = form;
        }
      });
    }
  }

  /// A check that needs a graph which the provider has been seen to take.
  void check_with_proven(const char* group, const char* name, FunctionRef<void()> body) {
    if (applies(proven_.has_value(), group, "it ran none of the graphs whole") &&
        !check(group, name, body)) {
      checks_.back().result = Check::kFailed;
    }
  }

  Specimen load_proven() const { return {environment_, options_, *proven_}; }

  void check_capture() {
    if (applies(has_memory() && device_->connection().table().capture != nullptr, "capture",
                "it does not offer that")) {
      check_with_proven("capture", "a replay reads what its buffers hold by then",
                        [&] { load_proven().check_replays(*device_); });
    }
  }

  /// Rethrows the first failure.
  void on_threads(FunctionRef<void()> body) const {
    constexpr size_t kThreads = 4;
    std::array<std::exception_ptr, kThreads> failures;
    std::deque<Thread> threads;
    for (std::exception_ptr& failure : failures) {
      const auto guarded_body = [body, slot = &failure] {
        try {
          body();
        } catch (...) {
          *slot = std::current_exception();
        }
      };
      try {
        threads.emplace_back(environment_->options.pool.factory, guarded_body);
      } catch (...) {
        failure = std::current_exception();  // Those that did start must still be joined.
      }
    }
    std::ranges::for_each(threads, &Thread::join);
    for (const std::exception_ptr& failure : failures) {
      if (failure) {
        std::rethrow_exception(failure);
      }
    }
  }

  void check_threads() {
    check_with_proven("threads", "several threads run one session", [&] {
      const Specimen shared = load_proven();
      on_threads([&] {
        for (int round = 0; round < 10; ++round) {
          shared.check_all_sizes();
        }
      });
    });
    check_with_proven("threads", "several threads load, run and release their own",
                      [&] { on_threads([&] { load_proven().check_all_sizes(); }); });
    if (has_memory()) {
      check("threads", "several threads use memory", [&] {
        on_threads([&] {
          for (const MemoryCheck& one : memory_checks()) {
            one.run(*device_);
          }
        });
      });
    }
  }

  void check_lifetime() {
    const auto cycle = [&] {
      for (int round = 0; round < 12; ++round) {
        load_proven().check_all_sizes();
      }
    };
    check_with_proven("lifetime", "sessions come and go on one device", cycle);
    device_ = nullptr;
    check_with_proven("lifetime", "the device is opened and closed with each session", cycle);
  }

  const std::shared_ptr<Environment>& environment_;
  ProviderRequest request_;
  SessionOptions options_;
  std::shared_ptr<const LibraryDevice> device_;  // Null for a provider that is built in.
  std::optional<Form> proven_;                   // The last that it ran whole, dynamic if any.
  std::vector<Check> checks_;
};

}  // namespace

std::vector<Check> run_kit(const std::shared_ptr<Environment>& environment,
                           const ProviderRequest& request) {
  return Kit(environment, request).run();
}

}  // namespace ferrule::conformance
