#include "api/session.h"

#include <algorithm>

#include "api/boundary.h"
#include "api/environment.h"
#include "diagnose/describe.h"
#include "diagnose/explain.h"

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

ferrule_session::ferrule_session(std::shared_ptr<Environment> environment, const Source& source,
                                 const ferrule_session_options& options)
    : session(std::move(environment), source, options.options,
              options.stopping ? options.stopping->options() : RunOptions()),
      fingerprint(session.compiled()->source_fingerprint()),
      metadata_json(describe_metadata(session.model().metadata)) {
  for (const Port& input : session.model().inputs) {
    ports[input.default_value ? FERRULE_DEFAULTED_INPUTS : FERRULE_INPUTS].push_back(
        describe(input));
  }
  for (const Port& output : session.model().outputs) {
    ports[FERRULE_OUTPUTS].push_back(describe(output));
  }
  const std::shared_ptr<const CompiledModel> compiled = session.compiled();
  for (const Offload& offload : compiled->lineup().offloads) {
    if (offload.provider != nullptr) {
      providers.push_back(offload.name);
    }
  }
  providers.emplace_back(compiled->lineup().host->name());
}

NamedInputs ferrule::named_inputs(const char* const* names, const ferrule_value* const* inputs,
                                  size_t count) {
  NamedInputs named;
  for (const ferrule_value* input : required_array(inputs, count, "inputs")) {
    const char* name = required_array(names, count, "input_names")[named.size()];
    require(name != nullptr, "the name of an input is null");
    named.push_back({name, &required(input, "inputs").datum});
  }
  return named;
}

ferrule_port ferrule_session::describe(const Port& port) {
  std::vector<int64_t>& shape = shapes_.emplace_back();
  std::vector<const char*>& names = dimension_names_.emplace_back();
  if (port.dimensions) {
    for (const Port::Dimension& dimension : *port.dimensions) {
      shape.push_back(dimension.size);
      names.push_back(dimension.name.empty() ? nullptr : dimension.name.c_str());
    }
  }
  return {.name = port.name.c_str(),
          .type = port.spelling.c_str(),
          .kind = static_cast<ferrule_value_kind>(port.type.kind),
          .element_type = static_cast<ferrule_element_type>(port.type.element),
          .rank = port.dimensions ? std::ssize(shape) : -1,
          .shape = shape.data(),
          .dimension_names = names.data()};
}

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

ferrule_status* ferrule_session_create(ferrule_env* env, const ferrule_source* source,
                                       const ferrule_session_options* options,
                                       ferrule_session** session) {
  return guarded([&] {
    ferrule_session*& result = required(session, "session");
    const auto made = std::make_shared<ferrule_session>(
        required(env, "env").environment, required(source, "source").source,
        options != nullptr ? *options : ferrule_session_options());
    made->self = made;
    result = made.get();
  });
}

void ferrule_session_release(ferrule_session* session) {
  if (session != nullptr) {
    session->self.reset();
  }
}

size_t ferrule_session_port_count(const ferrule_session* session, ferrule_port_role role) {
  return static_cast<size_t>(role) < session->ports.size() ? session->ports[role].size() : 0;
}

const ferrule_port* ferrule_session_port(const ferrule_session* session, ferrule_port_role role,
                                         size_t index) {
  return index < ferrule_session_port_count(session, role) ? &session->ports[role][index] : nullptr;
}

const char* ferrule_session_metadata_json(const ferrule_session* session) {
  return session->metadata_json.c_str();
}

const char* ferrule_session_fingerprint(const ferrule_session* session) {
  return session->fingerprint.c_str();
}

const char* ferrule_session_provider(const ferrule_session* session, size_t index) {
  return index < session->providers.size() ? session->providers[index].c_str() : nullptr;
}

ferrule_status* ferrule_session_explain(const ferrule_session* session,
                                        ferrule_report_format format,
                                        const char* const* input_names,
                                        const ferrule_value* const* inputs, size_t input_count,
                                        char** report) {
  return guarded([&] {
    char*& result = required(report, "report");
    result = give_text(explain(required(session, "session").session,
                               named_inputs(input_names, inputs, input_count),
                               static_cast<ReportFormat>(format)));
  });
}
