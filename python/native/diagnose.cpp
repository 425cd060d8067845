#include "diagnose.h"

#include "ferrule/diagnose.h"
#include "values.h"

namespace ferrule::python {
namespace {

/// Calls a tool, and returns (passed, JSON, text, model or None, inputs).
template <typename Tool, typename... Args>
nb::tuple diagnose(Tool tool, Args... args) {
  client::Owner<ferrule_diagnosis, ferrule_diagnosis_release> diagnosis;
  {
    const WithoutGil released;
    diagnosis.reset(client::create<ferrule_diagnosis>(tool, args...));
  }
  size_t size = 0;
  const void* model = ferrule_diagnosis_model(diagnosis.get(), &size);
  nb::dict inputs;
  const char* name = nullptr;
  while (const ferrule_value* input =
             ferrule_diagnosis_input(diagnosis.get(), inputs.size(), &name)) {
    // An item of a sequence is a handle of our own to the same memory.
    const Value holder(client::create<ferrule_value>(ferrule_sequence_create, &input, size_t{1}));
    inputs[to_str(name)] = to_python(holder.item(0));
  }
  return nb::make_tuple(ferrule_diagnosis_passed(diagnosis.get()),
                        to_str(ferrule_diagnosis_report(diagnosis.get(), FERRULE_REPORT_JSON)),
                        to_str(ferrule_diagnosis_report(diagnosis.get(), FERRULE_REPORT_TEXT)),
                        model != nullptr ? nb::object(nb::bytes(model, size)) : nb::none(), inputs);
}

NamedValues by_name(const nb::dict& values) {
  NamedValues named;
  for (const auto [name, value] : values) {
    named.add(Utf8(name).c_str(), nb::cast<const Value&>(value));
  }
  return named;
}

nb::tuple verify(const Environment& environment, const Source& source,
                 const SessionOptions& options, const nb::dict& feed, const nb::dict& expect,
                 double rtol, double atol) {
  const NamedValues inputs = by_name(feed);
  const NamedValues expected = by_name(expect);
  const ferrule_verify_options given = {sizeof given,
                                        inputs.names(),
                                        inputs.handles(),
                                        inputs.size(),
                                        expected.names(),
                                        expected.handles(),
                                        expected.size(),
                                        rtol,
                                        atol};
  return diagnose(ferrule_verify, environment.get(), source.get(), options.get(), &given);
}

}  // namespace

void bind_diagnose(nb::module_& module) {
  module.attr("VERIFY_RTOL") = FERRULE_VERIFY_RTOL;
  module.attr("VERIFY_ATOL") = FERRULE_VERIFY_ATOL;
  module.def("verify", &verify);
  module.def("describe_providers",
             [](const Environment& environment, const SessionOptions& options) {
               return diagnose(ferrule_describe_providers, environment.get(), options.get());
             });
  module.def("check_provider", [](const Environment& environment, const SessionOptions& options) {
    return diagnose(ferrule_check_provider, environment.get(), options.get());
  });
}

}  // namespace ferrule::python
