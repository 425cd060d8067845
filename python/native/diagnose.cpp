#include "diagnose.h"

#include "ferrule/diagnose.hpp"
#include "values.h"

namespace ferrule::python {
namespace {

/// Calls a tool, and returns (passed, JSON, text, model or None, inputs).
template <typename Tool>
nb::tuple diagnose(const Tool& tool) {
  const Diagnosis diagnosis = [&] {
    const WithoutGil released;
    return tool();
  }();
  nb::dict inputs;
  for (auto& [name, value] : diagnosis.inputs()) {
    inputs[to_str(name)] = to_python(std::move(value));
  }
  const std::span<const std::byte> model = diagnosis.model();
  return nb::make_tuple(
      diagnosis.passed(), to_str(diagnosis.report(FERRULE_REPORT_JSON)), to_str(diagnosis.report()),
      model.empty() ? nb::none() : nb::object(nb::bytes(model.data(), model.size())), inputs);
}

nb::tuple verify(const Environment& environment, const Source& source,
                 const SessionOptions& options, const nb::dict& feed, const nb::dict& expect,
                 double rtol, double atol) {
  const NamedValues inputs = named_values(feed);
  const Expectation expected{named_values(expect), rtol, atol};
  return diagnose(
      [&] { return Diagnosis::of_model(environment, source, options, inputs, expected); });
}

}  // namespace

void bind_diagnose(nb::module_& module) {
  module.attr("VERIFY_RTOL") = FERRULE_VERIFY_RTOL;
  module.attr("VERIFY_ATOL") = FERRULE_VERIFY_ATOL;
  module.def("verify", &verify);
  module.def("describe_providers",
             [](const Environment& environment, const SessionOptions& options) {
               return diagnose([&] { return Diagnosis::of_providers(environment, options); });
             });
  module.def("check_provider", [](const Environment& environment, const SessionOptions& options) {
    return diagnose([&] { return Diagnosis::of_conformance(environment, options); });
  });
}

}  // namespace ferrule::python
