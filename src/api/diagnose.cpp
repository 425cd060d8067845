#include "ferrule/diagnose.h"

#include <utility>
#include <vector>

#include "api/boundary.h"
#include "api/environment.h"
#include "api/session.h"
#include "api/sized_struct.h"
#include "diagnose/reports.h"
#include "provider/library.h"

using namespace ferrule;

struct ferrule_diagnosis {
  Diagnosis diagnosis;
};

namespace {

ferrule_status* give_diagnosis(ferrule_diagnosis** diagnosis, FunctionRef<Diagnosis()> make) {
  return guarded([&] {
    ferrule_diagnosis*& result = required(diagnosis, "diagnosis");
    result = new ferrule_diagnosis{make()};
  });
}

SessionOptions options_or_default(const ferrule_session_options* options) {
  return options != nullptr ? options->options : SessionOptions();
}

NamedData named_data(const char* const* names, const ferrule_value* const* values, size_t count) {
  NamedData data;
  for (const Session::Input& given : named_inputs(names, values, count)) {
    require(data.emplace(required_text(given.name, "names"), required_on_host(*given.datum)).second,
            "\"{}\" is given twice", given.name);
  }
  return data;
}

}  // namespace

void ferrule_diagnosis_release(ferrule_diagnosis* diagnosis) {
  delete diagnosis;
}

bool ferrule_diagnosis_passed(const ferrule_diagnosis* diagnosis) {
  return diagnosis->diagnosis.passed;
}

const char* ferrule_diagnosis_report(const ferrule_diagnosis* diagnosis,
                                     ferrule_report_format format) {
  switch (format) {
    case FERRULE_REPORT_JSON: return diagnosis->diagnosis.json.c_str();
    case FERRULE_REPORT_TEXT: return diagnosis->diagnosis.text.c_str();
    default: return nullptr;
  }
}

ferrule_status* ferrule_describe_providers(ferrule_env* env, const ferrule_session_options* options,
                                           ferrule_diagnosis** diagnosis) {
  return give_diagnosis(diagnosis, [&] {
    return describe_providers(*required(env, "env").environment,
                              options_or_default(options).providers);
  });
}

ferrule_status* ferrule_check_provider(ferrule_env* env, const ferrule_session_options* options,
                                       ferrule_diagnosis** diagnosis) {
  return give_diagnosis(diagnosis, [&] {
    const std::vector<ProviderRequest>& requests = required(options, "options").options.providers;
    require(requests.size() == 1, "the kit checks one provider, but the options have {}",
            requests.size());
    return report_conformance(short_provider_name(requests[0].name),
                              conformance::run_kit(required(env, "env").environment, requests[0]));
  });
}

ferrule_status* ferrule_verify(ferrule_env* env, const ferrule_source* source,
                               const ferrule_session_options* options,
                               const ferrule_verify_options* verify_options,
                               ferrule_diagnosis** diagnosis) {
  return give_diagnosis(diagnosis, [&] {
    const auto given =
        read_sized_struct(&required(verify_options, "verify_options"), "ferrule_verify_options");
    return report_verification(verification::verify(
        required(env, "env").environment,
        {.source = required(source, "source").source,
         .options = options_or_default(options),
         .inputs = named_data(given.input_names, given.inputs, given.input_count),
         .expected = named_data(given.expected_names, given.expected, given.expected_count),
         .tolerance = {given.rtol, given.atol}}));
  });
}

const void* ferrule_diagnosis_model(const ferrule_diagnosis* diagnosis, size_t* size) {
  const std::string& model = diagnosis->diagnosis.model;
  if (size != nullptr) {
    *size = model.size();
  }
  return model.empty() ? nullptr : model.data();
}

size_t ferrule_diagnosis_input_count(const ferrule_diagnosis* diagnosis) {
  return diagnosis->diagnosis.inputs.size();
}

ferrule_status* ferrule_diagnosis_input(const ferrule_diagnosis* diagnosis, size_t index,
                                        const char** name, ferrule_value** input) {
  return guarded([&] {
    const NamedData& inputs = required(diagnosis, "diagnosis").diagnosis.inputs;
    require(index < inputs.size(), "there is no input {}: the model has {}", index, inputs.size());
    const auto& [its_name, datum] = *std::next(inputs.begin(), static_cast<ptrdiff_t>(index));
    required(name, "name") = its_name.c_str();
    ferrule_value*& result = required(input, "input");
    result = new ferrule_value{datum};
  });
}
