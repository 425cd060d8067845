/// Ferrule's C++ API for finding faults: a header-only layer over diagnose.h, which documents each
/// call in full.
///
///   const auto diagnosis = ferrule::Diagnosis::of_model(environment, source, options, {{"x", x}});
///   std::cout << diagnosis.report();
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ferrule/diagnose.h"
#include "ferrule/ferrule.hpp"

namespace ferrule {
inline namespace v1 {

/// What a model's outputs are held to.
struct Expectation {
  NamedValues values;  ///< With none, they are the results of `reference`.
  double rtol = FERRULE_VERIFY_RTOL;
  double atol = FERRULE_VERIFY_ATOL;
};

class Diagnosis : public client::Handle<ferrule_diagnosis, ferrule_diagnosis_release> {
 public:
  using Handle::Handle;

  /// `ferrule_describe_providers`
  static Diagnosis of_providers(const Environment& environment, const SessionOptions& options) {
    return make(ferrule_describe_providers, environment.get(), options.get());
  }

  /// `ferrule_check_provider`
  static Diagnosis of_conformance(const Environment& environment, const SessionOptions& options) {
    return make(ferrule_check_provider, environment.get(), options.get());
  }

  /// `ferrule_verify`
  static Diagnosis of_model(const Environment& environment, const Source& source,
                            const SessionOptions& options, const NamedValues& inputs,
                            const Expectation& expected = {}) {
    const ferrule_verify_options request{.struct_size = sizeof request,
                                         .input_names = inputs.names(),
                                         .inputs = inputs.handles(),
                                         .input_count = inputs.size(),
                                         .expected_names = expected.values.names(),
                                         .expected = expected.values.handles(),
                                         .expected_count = expected.values.size(),
                                         .rtol = expected.rtol,
                                         .atol = expected.atol};
    return make(ferrule_verify, environment.get(), source.get(), options.get(), &request);
  }

  bool passed() const { return ferrule_diagnosis_passed(get()); }

  std::string_view report(ferrule_report_format format = FERRULE_REPORT_TEXT) const {
    const char* text = ferrule_diagnosis_report(get(), format);
    return text == nullptr ? "" : text;
  }

  /// A small ONNX model that shows the finding. Empty if there is none.
  std::span<const std::byte> model() const {
    size_t size = 0;
    const auto* bytes = static_cast<const std::byte*>(ferrule_diagnosis_model(get(), &size));
    return {bytes, bytes == nullptr ? 0 : size};
  }

  /// The inputs on which that model shows it, with their names.
  std::vector<std::pair<std::string, Value>> inputs() const {
    std::vector<std::pair<std::string, Value>> named(ferrule_diagnosis_input_count(get()));
    for (size_t index = 0; index < named.size(); ++index) {
      const char* name = nullptr;
      Value value(client::create<ferrule_value>(ferrule_diagnosis_input, get(), index, &name));
      named[index] = {name, std::move(value)};
    }
    return named;
  }

 private:
  template <typename Function, typename... Args>
  static Diagnosis make(Function function, Args... args) {
    return Diagnosis(client::create<ferrule_diagnosis>(function, args...));
  }
};

}  // namespace v1
}  // namespace ferrule
