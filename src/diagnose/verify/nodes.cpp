#include <algorithm>
#include <utility>

#include "diagnose/verify/audit.h"
#include "diagnose/verify/causes.h"
#include "diagnose/verify/minimal_model.h"
#include "ops/elementwise/convert.h"

namespace ferrule::verification {
namespace {

/// The units' positions as `block_nodes` takes them: "0-3,5".
std::string position_list(const Anatomy& anatomy, const Indices& units) {
  std::vector<int64_t> positions;
  for (const size_t unit : units) {
    positions.push_back(anatomy.units()[unit].origin.position);
  }
  std::ranges::sort(positions);
  std::string list;
  for (size_t first = 0, last = 0; first < positions.size(); first = ++last) {
    while (last + 1 < positions.size() && positions[last + 1] == positions[last] + 1) {
      ++last;
    }
    list += text("{}{}{}", first > 0 ? "," : "", positions[first],
                 last > first ? text("-{}", positions[last]) : "");
  }
  return list;
}

bool has(const Indices& units, size_t unit) {
  return std::ranges::binary_search(units, unit);
}

class NodeSearch {
 public:
  NodeSearch(Inquiry& inquiry, const CompiledModel& subject, const SessionOptions& options)
      : inquiry_(inquiry),
        anatomy_(inquiry.anatomy()),
        lineup_(subject.lineup()),
        options_(options),
        owners_(anatomy_.units().size(), Node::kNotOffloaded) {
    const std::vector<NodeFate>& fates = subject.report().fates;
    const bool offloads =
        !options.providers.empty() && !is_built_in_provider(options.providers[0].name);
    for (size_t node = 0; node < fates.size() && offloads; ++node) {
      if (const std::optional<size_t> unit = anatomy_.unit_of(node)) {
        owners_[*unit] = std::min(owners_[*unit], fates[node].provider);
      }
    }
  }

  std::optional<Finding> find() {
    Trial trial = inquiry_.attempt(options_, anatomy_.all());
    if (!inquiry_.is_wrong(trial)) {
      // Looking has changed what runs: some tensors must stay inside a fusion or a partition.
      hidden_ = reduce(anatomy_.all(),
                       [&](const Indices& hidden) { return inquiry_.is_wrong(hiding(hidden)); });
      trial = hiding(hidden_);
    }
    if (trial.error) {
      return from_error(*trial.error);
    }
    const Audit result = audit(inquiry_, std::move(trial.values));
    return result.culprits.empty() ? from_rounding(result) : from_culprits(result.culprits);
  }

 private:
  Trial hiding(const Indices& hidden) {
    return inquiry_.attempt(options_, without(anatomy_.all(), hidden));
  }

  bool is_offloaded(size_t unit) const { return owners_[unit] != Node::kNotOffloaded; }

  Indices offloaded_among(Indices units) const {
    std::erase_if(units, [&](size_t unit) { return !is_offloaded(unit); });
    return units;
  }

  void block(ProviderRequest& request, const Indices& units) const {
    if (!units.empty()) {
      std::string& list = request.options["block_nodes"];
      list += (list.empty() ? "" : ",") + position_list(anatomy_, units);
    }
  }

  bool is_cured_by_blocking(size_t provider, const Indices& units) {
    SessionOptions options = options_;
    block(options.providers[provider], units);
    return !inquiry_.fails(options);
  }

  /// The fewest of the suspects that their first one's provider must be kept from. Empty if not
  /// even all of them will do.
  Indices find_cure(const Indices& suspects) {
    Indices own = offloaded_among(suspects);
    if (own.empty()) {
      return {};
    }
    const size_t provider = owners_[own.front()];
    std::erase_if(own, [&](size_t unit) { return owners_[unit] != provider; });
    const auto cures = [&](const Indices& units) { return is_cured_by_blocking(provider, units); };
    if (cures({own.front()})) {
      return {own.front()};
    }
    return own.size() > 1 && cures(own) ? reduce(own, cures) : Indices();
  }

  /// Of a group that goes wrong as a whole, the unit whose result must not be seen, or else
  /// `other`.
  size_t lead_of(const Indices& group, size_t other) const {
    const auto found = std::ranges::find_first_of(group, hidden_);
    return found != group.end() ? *found : other;
  }

  /// A finding about `lead`, but for its description.
  Finding about(size_t lead, const Indices& group, const Indices& cure, bool is_rounding) {
    Finding finding{.kind = "node",
                    .provider = std::string(lineup_.host->name()),
                    .node = anatomy_.units()[lead].origin,
                    .nodes = origins_of(anatomy_, group),
                    .is_rounding = is_rounding};
    Symptom symptom{.options = without_offloads(options_), .is_rounding = is_rounding};
    if (is_offloaded(lead)) {
      const Offload& offload = lineup_.offloads[owners_[lead]];
      finding.provider = offload.name;
      finding.remedy = {offload.name, "block_nodes",
                        position_list(anatomy_, cure.empty() ? Indices{lead} : cure),
                        !cure.empty()};
      std::vector<ProviderRequest>& providers = symptom.options.providers;
      providers.insert(providers.begin(), for_any_model(options_.providers[owners_[lead]]));
      symptom.fixes_sizes = offload.is_static();
    } else {
      finding.remedy = {"", "provider", "reference", !inquiry_.fails(for_reference(options_))};
    }
    finding.minimal_model = find_minimal_model(inquiry_, group, symptom);
    return finding;
  }

  std::string together_with(size_t lead, const Indices& group) const {
    const Indices others = without(group, {lead});
    return others.empty() ? ""
                          : text(", when it runs together with node{} {}",
                                 others.size() > 1 ? "s" : "", position_list(anatomy_, others));
  }

  /// A failed run has no tensors to look at, so it is the placement that is narrowed down.
  std::optional<Finding> from_error(const std::string& error) {
    const Indices offloaded = offloaded_among(anatomy_.all());
    if (offloaded.empty()) {
      return std::nullopt;  // The host's errors name their nodes.
    }
    const Indices group = reduce(offloaded, [&](const Indices& units) {
      SessionOptions options = without_provider_option(options_, "min_ops");
      for (size_t provider = 0; provider < lineup_.offloads.size(); ++provider) {
        block(options.providers[provider], without(anatomy_.all(), units));
      }
      return inquiry_.attempt(options).error.has_value();
    });
    const size_t lead = lead_of(group, group.front());
    Finding finding = about(lead, group, find_cure({lead}), false);
    finding.description = text("{} fails on {}{}: {}", describe_node(*finding.node),
                               finding.provider, together_with(lead, group), error);
    return finding;
  }

  Finding from_culprits(const std::vector<Culprit>& culprits) {
    const auto lead_for = [&](const Culprit& one) { return lead_of(one.group, one.unit); };
    Indices leads;
    for (const Culprit& culprit : culprits) {
      leads = united(leads, {lead_for(culprit)});
    }
    // A wrong value that has no bearing on the outputs is not what was asked about.
    const Indices cure = find_cure(leads);
    const Culprit& culprit =
        cure.empty() ? culprits.front() : *std::ranges::find(culprits, cure.front(), lead_for);
    const size_t lead = lead_for(culprit);
    Finding finding = about(lead, culprit.group, cure, false);
    finding.own_error = culprit.own.relative_error;
    finding.description =
        text("{} is wrong on {}{}. Given the same inputs as reference, it differs in {}",
             describe_node(*finding.node), finding.provider,
             has(hidden_, lead) ? together_with(lead, culprit.group) : "", culprit.own.detail);
    return finding;
  }

  std::optional<Finding> from_rounding(const Audit& result) {
    if (result.deviating.empty()) {
      return std::nullopt;
    }
    const Indices cure = find_cure(united(result.deviating, hidden_));
    const size_t lead = cure.empty() ? result.deviating.front() : cure.front();
    const Indices group = result.amplifier ? united({lead}, {*result.amplifier}) : Indices{lead};
    Finding finding = about(lead, group, cure, true);
    if (result.amplifier) {
      finding.amplifier = anatomy_.units()[*result.amplifier].origin;
    }
    finding.description =
        text("No node is wrong by more than rounding. The difference begins at {} on {}, and {}",
             describe_node(*finding.node), finding.provider,
             finding.amplifier ? describe_node(*finding.amplifier) + " amplifies it"
                               : "adds up to more than the tolerance");
    return finding;
  }

  Inquiry& inquiry_;
  const Anatomy& anatomy_;
  const Lineup& lineup_;
  const SessionOptions& options_;
  std::vector<size_t> owners_;  // For each unit, the first provider that runs any of it.
  Indices hidden_;              // The units whose tensors cannot be exposed.
};

}  // namespace

std::optional<Finding> find_faulty_node(Inquiry& inquiry, const CompiledModel& subject,
                                        const SessionOptions& options) {
  return NodeSearch(inquiry, subject, options).find();
}

std::optional<Finding> find_disagreement(Inquiry& inquiry, const NamedData& expected) {
  // Another runtime may have saved its tensors in wider types.
  NamedData seen;
  for (const auto& [name, right] : inquiry.truth()) {
    const auto given = expected.find(name);
    if (given == expected.end()) {
      continue;
    }
    Datum& datum = seen[name] = given->second;
    if (datum.kind() == Kind::kTensor && right.kind() == Kind::kTensor &&
        kConvertible.has(datum.tensor().element()) && kConvertible.has(right.tensor().element())) {
      datum = convert(datum.tensor(), right.tensor().element());
    }
  }
  const Audit result = audit(inquiry, std::move(seen));
  if (result.culprits.empty()) {
    return std::nullopt;
  }
  const Anatomy& anatomy = inquiry.anatomy();
  const Culprit& first = result.culprits.front();
  const Origin& node = anatomy.units()[first.unit].origin;
  const size_t unseen = first.group.size() - 1;
  return Finding{
      .kind = "expected",
      .description = text(
          "The expected tensors part from reference at {}{}. From the same inputs, they have {}",
          describe_node(node), unseen > 0 ? text(", or in the {} before it", unseen) : "",
          first.own.detail),
      .node = node,
      .nodes = origins_of(anatomy, first.group),
      .own_error = first.own.relative_error};
}

}  // namespace ferrule::verification
