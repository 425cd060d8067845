#include "api/session.h"

#include "api/boundary.h"
#include "api/environment.h"
#include "diagnose/describe.h"
#include "diagnose/explain.h"

using namespace ferrule;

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
          .kind = static_cast<ferrule_kind>(port.type.kind),
          .element_type = static_cast<ferrule_element_type>(port.type.element),
          .rank = port.dimensions ? std::ssize(shape) : -1,
          .shape = shape.data(),
          .dimension_names = names.data()};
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
