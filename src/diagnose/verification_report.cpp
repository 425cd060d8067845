#include <algorithm>
#include <utility>

#include "diagnose/reports.h"
#include "diagnose/wording.h"

namespace ferrule {
namespace {

using verification::Finding;
using verification::Remedy;
using verification::Verification;

Json unless_empty(const std::string& text) {
  return text.empty() ? Json() : Json(text);
}

Json origin_json(const std::optional<Origin>& origin) {
  return origin ? Json{{"position", origin->position}, {"name", origin->name}, {"op", origin->op}}
                : Json();
}

Json finding_json(const Finding& finding) {
  Json json = {{"kind", finding.kind}, {"description", finding.description}};
  json["provider"] = unless_empty(finding.provider);
  json["rewrite"] = unless_empty(finding.rewrite);
  json["node"] = origin_json(finding.node);
  json["nodes"] = Json::array();
  for (const Origin& origin : finding.nodes) {
    json["nodes"].push_back(origin_json(origin));
  }
  json["own_error"] = finding.own_error ? Json(*finding.own_error) : Json();
  json["is_rounding"] = finding.is_rounding;
  json["amplifier"] = origin_json(finding.amplifier);
  json["remedy"] = json["minimal_model"] = nullptr;
  if (const auto& remedy = finding.remedy) {
    json["remedy"] = {{"provider", unless_empty(remedy->provider)},
                      {"option", remedy->option},
                      {"value", unless_empty(remedy->value)},
                      {"confirmed", remedy->is_confirmed}};
  }
  if (const auto& model = finding.minimal_model) {
    Json inputs = Json::array();
    for (const auto& [name, datum] : model->inputs) {
      inputs.push_back(name);
    }
    json["minimal_model"] = {
        {"nodes", model->nodes}, {"inputs", inputs}, {"detail", model->detail}};
  }
  return json;
}

Json verification_json(const Verification& result, bool passed) {
  Json json = {{"passed", passed}, {"verdict", result.verdict}, {"summary", result.summary}};
  json["against"] = result.is_against_expected ? "expected" : "reference";
  json["rtol"] = result.tolerance.rtol;
  json["atol"] = result.tolerance.atol;
  for (const verification::ProviderUse& use : result.providers) {
    json["providers"].push_back(
        {{"name", use.name}, {"nodes", use.nodes}, {"problem", unless_empty(use.problem)}});
  }
  json["error"] = unless_empty(result.error.value_or(""));
  json["outputs"] = Json::array();
  for (const auto& [name, comparison] : result.outputs) {
    json["outputs"].push_back({{"name", name},
                               {"matches", comparison.matches},
                               {"largest_difference", comparison.largest_difference},
                               {"detail", unless_empty(comparison.detail)}});
  }
  json["finding"] = result.finding ? finding_json(*result.finding) : Json();
  json["notes"] = result.notes;
  json["loads"] = result.loads;
  return json;
}

std::string remedy_text(const Remedy& remedy) {
  std::string flag = "--" + remedy.option;
  std::replace(flag.begin(), flag.end(), '_', '-');
  const std::string whose = remedy.provider.empty() ? "" : text(" for {}", remedy.provider);
  const std::string advice =
      remedy.value.empty()
          ? text("drop {}{} ({})", remedy.option, whose, flag)
          : text("set {}={}{} ({} {})", remedy.option, remedy.value, whose, flag, remedy.value);
  return remedy.is_confirmed
             ? text("To avoid it, {}. A run with that gave the right results", advice)
             : text("To avoid it, {}. That alone is not enough: verify again with it", advice);
}

std::string verification_text(const Verification& result) {
  std::string lines;
  const auto add = [&](const std::string& line) { lines += without_controls(line) + "\n"; };
  add(text("{} (rtol {}, atol {}).", result.summary, result.tolerance.rtol, result.tolerance.atol));
  for (const verification::ProviderUse& use : result.providers) {
    add(text("  provider {}: {}", use.name,
             use.problem.empty() ? count_of(use.nodes, "node") : use.problem));
  }
  if (result.error) {
    add("  " + *result.error);
  }
  for (const auto& [name, comparison] : result.outputs) {
    add(text("  output \"{}\": {}", name,
             comparison.matches ? text("differs by at most {:.3g}", comparison.largest_difference)
                                : comparison.detail));
  }
  if (const auto& finding = result.finding) {
    lines += "\n";
    add(text("Cause: {}.", finding->description));
    if (finding->remedy) {
      add(remedy_text(*finding->remedy) + ".");
    }
    if (const auto& model = finding->minimal_model) {
      add(text("A model of {} shows it: {}.", count_of(model->nodes, "node"), model->detail));
    }
  }
  for (const std::string& note : result.notes) {
    add(text("Note: {}.", note));
  }
  return lines;
}

}  // namespace

Diagnosis report_verification(Verification result) {
  const bool passed = result.verdict == "match";
  Diagnosis diagnosis{passed, json_text(verification_json(result, passed)),
                      verification_text(result)};
  if (result.finding && result.finding->minimal_model) {
    diagnosis.model = std::move(result.finding->minimal_model->bytes);
    // They may be the caller's own tensors, or views of them.
    for (const auto& [name, datum] : result.finding->minimal_model->inputs) {
      diagnosis.inputs[name] = datum.clone();
    }
  }
  return diagnosis;
}

}  // namespace ferrule
