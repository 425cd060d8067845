#include <algorithm>
#include <atomic>
#include <optional>

#include "api/boundary.h"
#include "api/run_options.h"
#include "api/session.h"
#include "base/system.h"
#include "diagnose/profile.h"

using namespace ferrule;

namespace {

/// Where each result goes: the caller's tensor, or a new value that the caller gets on success.
class Results {
 public:
  explicit Results(std::span<ferrule_value*> outputs) : outputs_(outputs) {}
  Results(const Results&) = delete;
  Results& operator=(const Results&) = delete;

  ~Results() {
    for (size_t index = 0; index < values_.size(); ++index) {
      if (outputs_[index] == nullptr) {
        delete values_[index];
      }
    }
  }

  Datum* next() {
    ferrule_value* given = outputs_[values_.size()];
    require(given == nullptr || given->datum.kind() == Kind::kTensor ||
                given->datum.kind() == Kind::kNone,
            "output {} should be null, a tensor or none", values_.size());
    values_.push_back(given);
    if (given == nullptr) {
      values_.back() = new ferrule_value();
    }
    return &values_.back()->datum;
  }

  void hand_over() { std::copy(values_.begin(), values_.end(), outputs_.begin()); }

 private:
  std::span<ferrule_value*> outputs_;
  SmallVector<ferrule_value*, kUsualPorts> values_;
};

/// Keeps values for the length of a run, whatever other threads release.
class HeldValues {
 public:
  explicit HeldValues(std::span<const ferrule_value* const> values) : values_(values) {
    for (const ferrule_value* value : values_) {
      if (value != nullptr) {
        std::atomic_ref(value->holds).fetch_add(1);
      }
    }
  }
  HeldValues(const HeldValues&) = delete;
  HeldValues& operator=(const HeldValues&) = delete;

  ~HeldValues() {
    for (const ferrule_value* value : values_) {
      ferrule_value_release(const_cast<ferrule_value*>(value));
    }
  }

 private:
  SmallVector<const ferrule_value*, kUsualPorts> values_;
};

void run_session(const Session& session, const ferrule_run_options* given, int64_t waited,
                 std::span<const Session::Input> inputs, const char* const* output_names,
                 std::span<ferrule_value*> outputs) {
  Results results(outputs);
  SmallVector<Session::Output, kUsualPorts> named_outputs;
  for (const char* name : required_array(output_names, outputs.size(), "output_names")) {
    named_outputs.push_back({name, results.next(), outputs[named_outputs.size()] != nullptr});
  }
  Profile* profile = given != nullptr ? given->profile.get() : nullptr;
  RunOptions options = given != nullptr ? given->stopping->options() : RunOptions();
  options.observer = profile;
  options.waited = waited;
  const int64_t begin = profile != nullptr ? now_nanoseconds() : 0;
  session.run(inputs, named_outputs, options);
  if (profile != nullptr) {
    profile->on_run(begin, now_nanoseconds());
  }
  results.hand_over();
}

/// The arguments of a run, kept until a thread of the pool is free for it.
class DeferredRun {
 public:
  DeferredRun(const ferrule_session& session, const ferrule_run_options* options,
              const NamedInputs& inputs, const char* const* output_names,
              std::span<ferrule_value*> outputs)
      : session_(session.self),
        options_(options != nullptr ? *options : ferrule_run_options()),
        outputs_(outputs) {
    for (const Session::Input& input : inputs) {
      inputs_.emplace_back(input.name, *input.datum);
    }
    for (const char* name : required_array(output_names, outputs.size(), "output_names")) {
      output_names_.push_back(required_text(name, "output_names"));
    }
  }

  void run() const {
    NamedInputs inputs;
    for (const auto& [name, datum] : inputs_) {
      inputs.push_back({name.c_str(), &datum});
    }
    SmallVector<const char*, kUsualPorts> output_names;
    for (const std::string& name : output_names_) {
      output_names.push_back(name.c_str());
    }
    run_session(session_->session, &options_, now_nanoseconds() - submitted_, inputs,
                output_names.data(), outputs_);
  }

 private:
  std::shared_ptr<const ferrule_session> session_;
  ferrule_run_options options_;
  std::vector<std::pair<std::string, Datum>> inputs_;
  std::vector<std::string> output_names_;
  std::span<ferrule_value*> outputs_;
  int64_t submitted_ = now_nanoseconds();
};

}  // namespace

ferrule_status* ferrule_session_run(const ferrule_session* session,
                                    const ferrule_run_options* options,
                                    const char* const* input_names,
                                    const ferrule_value* const* inputs, size_t input_count,
                                    const char* const* output_names, ferrule_value** outputs,
                                    size_t output_count) {
  return guarded([&] {
    const std::shared_ptr<const ferrule_session> kept = required(session, "session").self;
    const std::optional kept_options = options != nullptr ? std::optional(*options) : std::nullopt;
    const HeldValues kept_inputs(required_array(inputs, input_count, "inputs"));
    const HeldValues kept_outputs(required_array(outputs, output_count, "outputs"));
    run_session(kept->session, kept_options ? &*kept_options : nullptr, 0,
                named_inputs(input_names, inputs, input_count), output_names,
                {outputs, output_count});
  });
}

ferrule_status* ferrule_session_run_async(const ferrule_session* session,
                                          const ferrule_run_options* options,
                                          const char* const* input_names,
                                          const ferrule_value* const* inputs, size_t input_count,
                                          const char* const* output_names, ferrule_value** outputs,
                                          size_t output_count, ferrule_run_callback callback,
                                          void* user) {
  return guarded([&] {
    require(callback != nullptr, "the argument \"callback\" is null");
    // The callback may release the session before `submit` has returned.
    const std::shared_ptr<const ferrule_session> kept = required(session, "session").self;
    auto deferred = std::make_shared<const DeferredRun>(
        *kept, options, named_inputs(input_names, inputs, input_count), output_names,
        required_array(outputs, output_count, "outputs"));
    kept->session.submit([deferred = std::move(deferred), callback, user]() mutable {
      ferrule_status* status = guarded([&] { deferred->run(); });
      deferred.reset();  // So a release after the callback is the last, and waits for this thread.
      callback(user, status);
    });
  });
}
