#include <algorithm>

#include "api/boundary.h"
#include "api/session.h"

using namespace ferrule;

namespace {

ferrule_status* edit(ferrule_session_options* options, FunctionRef<void(SessionOptions&)> change) {
  return guarded([&] { change(required(options, "options").options); });
}

void fix(std::map<std::string, int64_t>& sizes, const char* key, int64_t size) {
  require(!required_text(key, "name").empty(), "the name of a dimension cannot be empty");
  require(size >= 0, "dimension \"{}\" cannot have the size {}", key, size);
  sizes[key] = size;
}

}  // namespace

ferrule_status* ferrule_session_options_create(ferrule_session_options** options) {
  return guarded([&] {
    ferrule_session_options*& result = required(options, "options");
    result = new ferrule_session_options();
  });
}

void ferrule_session_options_release(ferrule_session_options* options) {
  delete options;
}

ferrule_status* ferrule_session_options_set_threads(ferrule_session_options* options,
                                                    size_t threads) {
  return edit(options, [&](SessionOptions& edited) {
    edited.threads = static_cast<int>(std::min<size_t>(threads, ThreadPool::kMostThreads));
  });
}

ferrule_status* ferrule_session_options_set_private_pool(ferrule_session_options* options,
                                                         bool is_private) {
  return edit(options, [&](SessionOptions& edited) { edited.private_pool = is_private; });
}

ferrule_status* ferrule_session_options_set_branches(ferrule_session_options* options,
                                                     size_t most) {
  constexpr size_t kAll = ThreadPool::kMostThreads;
  return edit(options, [&](SessionOptions& edited) {
    edited.most_branches = static_cast<int>(most == 0 || most > kAll ? kAll : most);
  });
}

ferrule_status* ferrule_session_options_set_never_spin(ferrule_session_options* options,
                                                       bool never) {
  return edit(options, [&](SessionOptions& edited) { edited.team.spin = !never; });
}

ferrule_status* ferrule_session_options_set_flush_denormals(ferrule_session_options* options,
                                                            bool flush) {
  return edit(options, [&](SessionOptions& edited) { edited.team.flush_denormals = flush; });
}

ferrule_status* ferrule_session_options_stop_with(ferrule_session_options* options,
                                                  const ferrule_run_options* run_options) {
  return guarded([&] {
    required(options, "options").stopping = required(run_options, "run_options").stopping;
  });
}

ferrule_status* ferrule_session_options_set_fingerprinting(ferrule_session_options* options,
                                                           bool wanted) {
  return edit(options, [&](SessionOptions& edited) { edited.keeps_fingerprint = wanted; });
}

ferrule_status* ferrule_session_options_set_optimization(ferrule_session_options* options,
                                                         ferrule_optimization level) {
  return edit(options, [&](SessionOptions& edited) {
    const int number = static_cast<int>(level);
    require(number >= FERRULE_OPTIMIZE_NONE && number <= FERRULE_OPTIMIZE_ALL,
            "there is no optimisation level {}", number);
    edited.optimization = static_cast<Optimization>(level);
  });
}

ferrule_status* ferrule_session_options_add_provider(ferrule_session_options* options,
                                                     const char* name) {
  return edit(options, [&](SessionOptions& edited) {
    require(!required_text(name, "name").empty(), "the name of a provider cannot be empty");
    edited.providers.push_back({name});
  });
}

ferrule_status* ferrule_session_options_set_provider_option(ferrule_session_options* options,
                                                            const char* key, const char* value) {
  return edit(options, [&](SessionOptions& edited) {
    require(!edited.providers.empty(), "add a provider before setting its option \"{}\"",
            required_text(key, "key"));
    edited.providers.back().options[key] = required_text(value, "value");
  });
}

ferrule_status* ferrule_session_options_disable_rewrite(ferrule_session_options* options,
                                                        const char* name) {
  return edit(options, [&](SessionOptions& edited) {
    std::string known;
    for (const std::string& rewrite : rewrite_names()) {
      if (rewrite == required_text(name, "name")) {
        edited.rewrites.disabled.insert(rewrite);
        return;
      }
      known += (known.empty() ? "" : ", ") + rewrite;
    }
    fail(ErrorCode::kInvalidArgument, "there is no rewrite \"{}\": they are {}", name, known);
  });
}

ferrule_status* ferrule_session_options_fix_dimension(ferrule_session_options* options,
                                                      const char* name, int64_t size) {
  return edit(options,
              [&](SessionOptions& edited) { fix(edited.fixed_dimensions.by_name, name, size); });
}

ferrule_status* ferrule_session_options_fix_denotation(ferrule_session_options* options,
                                                       const char* denotation, int64_t size) {
  return edit(options, [&](SessionOptions& edited) {
    fix(edited.fixed_dimensions.by_denotation, denotation, size);
  });
}

ferrule_status* ferrule_session_options_set_seed(ferrule_session_options* options, int64_t seed) {
  return edit(options, [&](SessionOptions& edited) { edited.seed = seed; });
}
