#include "diagnose/verify/inquiry.h"

#include <algorithm>
#include <utility>

namespace ferrule::verification {

Inquiry::Inquiry(std::shared_ptr<Environment> environment, const Request& request)
    : environment_(std::move(environment)),
      request_(request),
      reference_options_(for_reference(request.options)),
      reference_(environment_, request.source, reference_options_) {
  for (const Port& port : reference_.model().outputs) {
    if (std::ranges::count(output_names_, port.name) == 0) {
      output_names_.push_back(port.name);
    }
  }
  use_inputs(request.inputs);
}

void Inquiry::use_inputs(NamedData inputs) {
  right_outputs_ = run_all(reference_, inputs);
  inputs_ = std::move(inputs);
  truth_.reset();
}

const Anatomy& Inquiry::anatomy() {
  if (!anatomy_) {
    Team team(environment_->pool);
    anatomy_.emplace(source(), reference_options_, output_names_, team);
  }
  return *anatomy_;
}

const NamedData& Inquiry::truth() {
  if (!truth_) {
    const Session exposed(environment_, anatomy().exposing(anatomy().all()), reference_options_);
    truth_ = run_all(exposed, inputs_);
    truth_->insert(inputs_.begin(), inputs_.end());
    for (const Port& port : exposed.model().inputs) {
      truth_->emplace(port.name, port.default_value ? Datum(port.default_value) : Datum());
    }
  }
  return *truth_;
}

std::unique_ptr<Session> Inquiry::load(const Source& source, const SessionOptions& options) {
  ++loads_;
  return std::make_unique<Session>(environment_, source, options);
}

Trial Inquiry::attempt(const SessionOptions& options, const Indices& exposed) {
  return try_run(*load(exposed.empty() ? source() : anatomy().exposing(exposed), options), inputs_);
}

Trial Inquiry::run_on_reference(const Part& part) const {
  return try_run(Session(environment_, source_of(part.model), reference_options_), part.inputs);
}

SessionOptions without_provider_option(SessionOptions options, const std::string& key) {
  for (ProviderRequest& request : options.providers) {
    request.options.erase(key);
  }
  return options;
}

SessionOptions without_offloads(SessionOptions options) {
  std::erase_if(options.providers,
                [](const ProviderRequest& request) { return !is_built_in_provider(request.name); });
  return options;
}

std::string describe_node(const Origin& origin) {
  const FileNode node{origin};
  return describe_file_node({&node, 1}, 0);
}

std::vector<Origin> origins_of(const Anatomy& anatomy, const Indices& units) {
  std::vector<Origin> origins;
  for (const size_t unit : units) {
    origins.push_back(anatomy.units()[unit].origin);
  }
  return origins;
}

}  // namespace ferrule::verification
