#include "api/run_options.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "api/boundary.h"

using namespace ferrule;

struct ferrule_profile {
  std::shared_ptr<Profile> profile = std::make_shared<Profile>();
};

ferrule_status* ferrule::with_cancellation(const ferrule_run_options* options,
                                           FunctionRef<void(const Cancellation*)> work) {
  return guarded([&] {
    const std::shared_ptr<const Stopping> stopping = options ? options->stopping : nullptr;
    std::optional<Cancellation> cancellation;
    if (stopping != nullptr) {
      cancellation.emplace("run", &stopping->flag, Cancellation::Limits{stopping->timeout.load()});
    }
    work(cancellation ? &*cancellation : nullptr);
  });
}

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
  options->stopping->flag.set(cancelled);
}

ferrule_status* ferrule_run_options_set_timeout(ferrule_run_options* options, double seconds) {
  return guarded([&] {
    constexpr double kLongest = 1e9;  // Some decades, whose nanoseconds can still be counted.
    require(seconds >= 0, "a timeout cannot be {} seconds", seconds);
    required(options, "options").stopping->timeout =
        static_cast<int64_t>(std::ceil(std::min(seconds, kLongest) * 1e9));
  });
}

void ferrule_run_options_set_profile(ferrule_run_options* options, ferrule_profile* profile) {
  options->profile = profile != nullptr ? profile->profile : nullptr;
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
