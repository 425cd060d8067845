#include "api/boundary.h"
#include "api/session.h"
#include "base/cancellation.h"
#include "base/system.h"
#include "diagnose/profile.h"

using namespace ferrule;

struct ferrule_profile {
  std::shared_ptr<Profile> profile = std::make_shared<Profile>();
};

struct ferrule_run_options {
  Cancellation cancellation;
  std::shared_ptr<Profile> profile;
};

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
    require(given == nullptr || given->datum.kind() == Kind::kTensor,
            "output {} should be null or a tensor", values_.size());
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

}  // namespace

ferrule_status* ferrule_run_options_create(ferrule_run_options** options) {
  return guarded([&] {
    ferrule_run_options*& result = required(options, "options");
    result = new ferrule_run_options();
  });
}

void ferrule_run_options_release(ferrule_run_options* options) {
  delete options;
}

void ferrule_run_options_set_cancelled(ferrule_run_options* options, bool cancelled) {
  options->cancellation.set(cancelled);
}

void ferrule_run_options_set_profile(ferrule_run_options* options, ferrule_profile* profile) {
  options->profile = profile != nullptr ? profile->profile : nullptr;
}

ferrule_status* ferrule_session_run(const ferrule_session* session,
                                    const ferrule_run_options* options,
                                    const char* const* input_names,
                                    const ferrule_value* const* inputs, size_t input_count,
                                    const char* const* output_names, ferrule_value** outputs,
                                    size_t output_count) {
  return guarded([&] {
    required_array(output_names, output_count, "output_names");
    Results results(required_array(outputs, output_count, "outputs"));
    SmallVector<Session::Output, kUsualPorts> named_outputs;
    for (size_t index = 0; index < output_count; ++index) {
      named_outputs.push_back({output_names[index], results.next()});
    }

    Profile* profile = options != nullptr ? options->profile.get() : nullptr;
    const int64_t begin = profile != nullptr ? now_nanoseconds() : 0;
    required(session, "session")
        .session.run(named_inputs(input_names, inputs, input_count), named_outputs,
                     {options != nullptr ? &options->cancellation : nullptr, profile});
    if (profile != nullptr) {
      profile->on_run(begin, now_nanoseconds());
    }
    results.hand_over();
  });
}

ferrule_status* ferrule_profile_create(ferrule_profile** profile) {
  return guarded([&] {
    ferrule_profile*& result = required(profile, "profile");
    result = new ferrule_profile();
  });
}

void ferrule_profile_release(ferrule_profile* profile) {
  delete profile;
}

ferrule_status* ferrule_profile_summary(const ferrule_profile* profile, char** json) {
  return guarded([&] {
    char*& result = required(json, "json");
    result = give_text(required(profile, "profile").profile->summary_json());
  });
}

ferrule_status* ferrule_profile_trace(const ferrule_profile* profile, char** json) {
  return guarded([&] {
    char*& result = required(json, "json");
    result = give_text(required(profile, "profile").profile->trace_json());
  });
}
