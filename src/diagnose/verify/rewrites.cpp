
#include "diagnose/verify/causes.h"
#include "diagnose/verify/minimal_model.h"

namespace ferrule::verification {
namespace {

SessionOptions with_rewrites(SessionOptions options, size_t most) {
  options.rewrites.most = most;
  return options;
}

SessionOptions without_rewrite(SessionOptions options, const std::string& name) {
  options.rewrites.disabled.insert(name);
  return options;
}

/// How much the last of so many rewrites changes the unit's own results, if that can be seen.
std::optional<double> change_at(Inquiry& inquiry, const SessionOptions& options, size_t count,
                                size_t unit) {
  const Trial before = inquiry.attempt(with_rewrites(options, count - 1), {unit});
  const Trial after = inquiry.attempt(with_rewrites(options, count), {unit});
  if (before.error || after.error) {
    return std::nullopt;
  }
  Comparison change;
  for (const std::string& name : inquiry.anatomy().units()[unit].tensors) {
    change.merge(compare(after.values.at(name), before.values.at(name), {}), name);
  }
  return change.relative_error > 0 ? std::optional(change.relative_error) : std::nullopt;
}

Remedy remedy_for_rewrite(Inquiry& inquiry, SessionOptions options, const std::string& name) {
  Remedy remedy{"", "disable_rewrite", name, !inquiry.fails(without_rewrite(options, name))};
  options.optimization = Optimization::kNone;
  if (!remedy.is_confirmed && !inquiry.fails(options)) {
    return {"", "optimization", "none", true};
  }
  return remedy;
}

}  // namespace

std::optional<Finding> find_faulty_rewrite(Inquiry& inquiry, const SessionOptions& on_host,
                                           const SessionOptions& options) {
  const std::vector<Journal::Entry> journal =
      inquiry.load(inquiry.source(), on_host)->compiled()->rewrites();
  const auto fails_after = [&](size_t count) {
    return inquiry.fails(with_rewrites(on_host, count));
  };
  if (journal.empty() || fails_after(0)) {
    return std::nullopt;
  }
  const size_t count = least_count(journal.size(), fails_after);
  const Journal::Entry& entry = journal[count - 1];
  const Anatomy& anatomy = inquiry.anatomy();

  Finding finding{.kind = "rewrite", .rewrite = std::string(entry.name)};
  Indices core;
  if (const auto unit =
          entry.node != Journal::kNoNode ? anatomy.unit_of(entry.node) : std::nullopt) {
    core = {*unit};
    finding.nodes = origins_of(anatomy, core);
    finding.node = finding.nodes[0];
    finding.own_error = change_at(inquiry, on_host, count, *unit);
    finding.is_rounding = finding.own_error && *finding.own_error <= inquiry.tolerance().rounding();
  }
  finding.description = text("The results go wrong with the rewrite {}{}{}", finding.rewrite,
                             finding.node ? " of " + describe_node(*finding.node) : "",
                             finding.is_rounding ? ". It only rounds differently, and the nodes "
                                                   "after it amplify that"
                                                 : "");
  finding.remedy = remedy_for_rewrite(inquiry, options, finding.rewrite);
  finding.minimal_model = find_minimal_model(
      inquiry, core, {on_host, without_rewrite(on_host, finding.rewrite), finding.is_rounding});
  return finding;
}

}  // namespace ferrule::verification
