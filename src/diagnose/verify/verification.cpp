#include "diagnose/verify/verification.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/ascii.h"
#include "diagnose/verify/causes.h"
#include "provider/library.h"

namespace ferrule::verification {
namespace {

ProviderUse use_of(const CompiledModel& subject, size_t provider) {
  const PlacementReport& report = subject.report();
  const bool is_host = provider == Node::kNotOffloaded;
  ProviderUse use{is_host ? std::string(subject.lineup().host->name())
                          : subject.lineup().offloads[provider].name};
  use.nodes = report.nodes_on(provider);
  if (is_host || use.nodes > 0) {
    return use;
  }
  use.problem = subject.lineup().offloads[provider].problem;
  if (use.problem.empty()) {
    const Reasons& reasons = report.reasons[provider];
    const auto first = std::ranges::find_if_not(reasons, &std::string::empty);
    use.problem = text("it runs no node{}", first != reasons.end() ? ": " + *first : "");
  }
  return use;
}

std::vector<ProviderUse> provider_uses(const CompiledModel& subject,
                                       std::span<const ProviderRequest> requests) {
  std::vector<ProviderUse> uses;
  const size_t offloads = subject.lineup().offloads.size();
  for (size_t provider = 0; provider < offloads; ++provider) {
    uses.push_back(use_of(subject, provider));
  }
  const ProviderUse host = use_of(subject, Node::kNotOffloaded);
  uses.push_back(host);
  for (const ProviderRequest& request : requests.subspan(offloads)) {
    if (const std::string name = short_provider_name(request.name);
        name != host.name && name != "cpu") {
      uses.push_back({name, 0, text("it comes after \"{}\", which takes every node", host.name)});
    }
  }
  return uses;
}

/// The searches read, drop and extend these options by name.
void lower_placement_keys(ProviderRequest& request) {
  for (auto& [key, value] : std::exchange(request.options, {})) {
    request.options[is_placement_option(key) ? lower_case(key) : key] = std::move(value);
  }
}

class Verifier {
 public:
  Verifier(const std::shared_ptr<Environment>& environment, const Request& request)
      : request_(request),
        inquiry_(environment, request),
        // Narrowing a fault down moves nodes off their providers, which these two forbid.
        options_(without_provider_option(without_provider_option(request.options, "strict"),
                                         "max_partitions")) {
    result_.tolerance = request.tolerance;
    result_.is_against_expected = !request.expected.empty();
    choose_target();
  }

  Verification run() {
    // It lives to the end, which keeps its devices open for the other loads.
    const std::unique_ptr<Session> session = inquiry_.load(request_.source, request_.options);
    if (session->compiled()->is_static()) {
      padded_ = padded_inputs(*session->compiled(), request_.inputs);  // Throws if over a bound.
    }
    const Trial trial = try_run(*session, request_.inputs);
    const std::shared_ptr<const CompiledModel> subject = session->compiled();
    record(trial, *subject);
    if (padded_) {
      result_.finding = find_wrong_vouch(inquiry_, *subject, options_, result_.notes);
    }
    judge(trial, *subject);
    result_.loads = inquiry_.loads();
    return std::move(result_);
  }

 private:
  void choose_target() {
    const NamedData& outputs = inquiry_.right_outputs();
    if (request_.expected.empty()) {
      target_ = outputs;
      return;
    }
    for (const auto& [name, datum] : request_.expected) {
      if (outputs.contains(name)) {
        target_[name] = datum;
      } else {
        require(inquiry_.anatomy().has_tensor(name),
                "the model has no tensor \"{}\" to compare: its outputs are {}", name,
                quoted_list(inquiry_.output_names()));
      }
    }
    require(!target_.empty(), "the expected values have none of the outputs {}",
            quoted_list(inquiry_.output_names()));
    for (const std::string& name : inquiry_.output_names()) {
      if (!target_.contains(name)) {
        result_.notes.push_back(text("output \"{}\" has no expected value", name));
      }
    }
  }

  void record(const Trial& trial, const CompiledModel& subject) {
    result_.providers = provider_uses(subject, request_.options.providers);
    result_.error = trial.error;
    for (const std::string& name : inquiry_.output_names()) {
      if (!trial.error && target_.contains(name)) {
        result_.outputs.emplace_back(
            name, compare(trial.values.at(name), target_.at(name), request_.tolerance));
      }
    }
  }

  void conclude(const char* verdict, std::string summary) {
    result_.verdict = verdict;
    result_.summary = std::move(summary);
  }

  void judge(const Trial& trial, const CompiledModel& subject) {
    const char* target = result_.is_against_expected ? "the expected values" : "reference";
    const auto idle = std::ranges::find_if_not(
        result_.providers, [](const ProviderUse& use) { return use.problem.empty(); });
    if (!trial.against(target_, request_.tolerance).matches) {
      conclude(trial.error ? "error" : "mismatch",
               trial.error ? "The run fails, though it works on reference"
                           : text("The results differ from {}", target));
      investigate(trial, subject);
    } else if (result_.finding) {
      conclude("mismatch", "The results match for these inputs, but not for all sizes");
    } else if (idle != result_.providers.end()) {
      conclude("untested", text("Provider \"{}\" was not put to the test", idle->name));
    } else {
      conclude("match", text("The results match {}", target));
    }
  }

  void investigate(const Trial& trial, const CompiledModel& subject) {
    const bool is_shared =
        !Trial{inquiry_.right_outputs()}.against(target_, request_.tolerance).matches;
    try {
      if (is_shared && !inquiry_.is_wrong(trial)) {
        conclude("unexpected", "The results differ from the expected values, but match reference");
        result_.finding = find_disagreement(inquiry_, request_.expected);
        return;
      }
      if (is_shared) {
        result_.notes.emplace_back("reference differs from the expected values too");
      }
      if (!inquiry_.is_wrong(trial)) {
        result_.notes.emplace_back("reference is within the tolerance of both");
      } else if (!result_.finding) {
        result_.finding = find_cause(subject);
      }
    } catch (const Error& error) {
      pass_on_cancellation(error);
      result_.notes.push_back(text("the search for the cause stopped: {}", error.what()));
    }
  }

  std::optional<Finding> find_cause(const CompiledModel& subject) {
    // The vouch is right, so all that padding can add is larger sizes.
    const SessionOptions options = without_provider_option(options_, "pad_values");
    bool repeats = inquiry_.fails(options);
    if (!repeats && padded_) {
      inquiry_.use_inputs(*padded_);
      repeats = inquiry_.fails(options);
    }
    if (!repeats) {
      result_.notes.emplace_back("a second run was right, so the fault comes and goes");
      return std::nullopt;
    }
    const SessionOptions on_host = without_offloads(options);
    if (!subject.lineup().offloads.empty()) {
      const Trial alone = inquiry_.attempt(on_host);
      std::optional<Finding> finding =
          alone.error ? std::nullopt : find_faulty_node(inquiry_, subject, options);
      if (!inquiry_.is_wrong(alone)) {
        return finding;
      }
      result_.notes.emplace_back("the results are wrong on the CPU alone too");
      if (finding && !finding->is_rounding && finding->remedy->option == "block_nodes") {
        return finding;
      }
    }
    if (std::optional<Finding> finding = find_faulty_rewrite(inquiry_, on_host, options)) {
      return finding;
    }
    return find_faulty_node(inquiry_, subject, on_host);
  }

  const Request& request_;
  Inquiry inquiry_;
  SessionOptions options_;
  NamedData target_;
  std::optional<NamedData> padded_;
  Verification result_;
};

}  // namespace

Verification verify(const std::shared_ptr<Environment>& environment, Request request) {
  for (const double bound : {request.tolerance.rtol, request.tolerance.atol}) {
    require(std::isfinite(bound) && bound >= 0, "a tolerance cannot be {}", bound);
  }
  // Random operators must draw the same numbers in every load.
  request.options.seed = request.options.seed.value_or(0);
  std::ranges::for_each(request.options.providers, lower_placement_keys);
  return Verifier(environment, request).run();
}

}  // namespace ferrule::verification
