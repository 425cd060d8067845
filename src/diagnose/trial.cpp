#include "diagnose/trial.h"

#include <limits>
#include <vector>

namespace ferrule {

Comparison Trial::against(const NamedData& expected, Tolerance tolerance) const {
  if (error) {
    constexpr double kEndless = std::numeric_limits<double>::infinity();
    return {false, kEndless, kEndless, *error};
  }
  Comparison result;
  for (const auto& [name, datum] : expected) {
    result.merge(compare(values.at(name), datum, tolerance), text("output \"{}\"", name));
  }
  return result;
}

NamedData run_all(const Session& session, const NamedData& inputs) {
  std::vector<Session::Input> given;
  for (const auto& [name, datum] : inputs) {
    given.push_back({name.c_str(), &datum});
  }
  NamedData results;
  std::vector<Session::Output> wanted;
  for (const Port& port : session.model().outputs) {
    if (!results.contains(port.name)) {
      wanted.push_back({port.name.c_str(), &results[port.name]});
    }
  }
  session.run(given, wanted, {});
  return results;
}

Trial try_run(const Session& session, const NamedData& inputs) {
  try {
    return {run_all(session, inputs)};
  } catch (const Error& error) {
    pass_on_cancellation(error);
    return {{}, error.what()};
  }
}

void pass_on_cancellation(const Error& error) {
  if (error.code() == ErrorCode::kCancelled) {
    throw_error(error.code(), error.what());
  }
}

Source source_of(const std::string& model) {
  return {.bytes = std::as_bytes(std::span(model))};
}

SessionOptions for_reference(SessionOptions options) {
  options.providers = {{"reference"}};
  return options;
}

ProviderRequest for_any_model(ProviderRequest request) {
  std::erase_if(request.options,
                [](const auto& option) { return is_placement_option(option.first); });
  return request;
}

}  // namespace ferrule
