#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "diagnose/verify/anatomy.h"
#include "diagnose/verify/verification.h"

namespace ferrule::verification {

/// A model and its inputs, what `reference` makes of them, and the means to try other options.
class Inquiry {
 public:
  /// The request must outlive it. Throws if `reference` cannot run the model on the inputs.
  Inquiry(std::shared_ptr<Environment> environment, const Request& request);

  Tolerance tolerance() const { return request_.tolerance; }
  const Source& source() const { return request_.source; }
  const Session& reference() const { return reference_; }
  const NamedData& inputs() const { return inputs_; }
  const std::vector<std::string>& output_names() const { return output_names_; }
  size_t loads() const { return loads_; }

  /// The outputs of `reference`.
  const NamedData& right_outputs() const { return right_outputs_; }

  /// Goes on with other inputs.
  void use_inputs(NamedData inputs);

  /// These two are made when they are first needed. `truth` has the inputs, and every unit's
  /// tensors as `reference` computes them.
  const Anatomy& anatomy();
  const NamedData& truth();

  std::unique_ptr<Session> load(const Source& source, const SessionOptions& options);

  /// Runs the model on the inputs, with the tensors of `exposed` as further outputs.
  Trial attempt(const SessionOptions& options, const Indices& exposed = {});

  bool is_wrong(const Trial& trial) const {
    return !trial.against(right_outputs_, tolerance()).matches;
  }
  bool fails(const SessionOptions& options) { return is_wrong(attempt(options)); }

  Trial run_on_reference(const Part& part) const;

 private:
  std::shared_ptr<Environment> environment_;
  const Request& request_;
  SessionOptions reference_options_;
  Session reference_;
  std::vector<std::string> output_names_;
  NamedData inputs_;
  NamedData right_outputs_;
  std::optional<Anatomy> anatomy_;
  std::optional<NamedData> truth_;
  size_t loads_ = 0;
};

SessionOptions without_provider_option(SessionOptions options, const std::string& key);
SessionOptions without_offloads(SessionOptions options);

/// `node 41 "/encoder/Add_2" (Add)`
std::string describe_node(const Origin& origin);

std::vector<Origin> origins_of(const Anatomy& anatomy, const Indices& units);

}  // namespace ferrule::verification
