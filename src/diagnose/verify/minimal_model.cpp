#include "diagnose/verify/minimal_model.h"

#include <utility>

namespace ferrule::verification {
namespace {

std::optional<MinimalModel> try_part(Inquiry& inquiry, const Indices& units,
                                     const Symptom& symptom) {
  Part part = inquiry.anatomy().cut(units, inquiry.truth(), symptom.fixes_sizes);
  if (part.model.empty()) {
    return std::nullopt;
  }
  const Trial right = inquiry.run_on_reference(part);
  const auto outcome = [&](const SessionOptions& options) {
    return try_run(*inquiry.load(source_of(part.model), options), part.inputs)
        .against(right.values, inquiry.tolerance());
  };
  const Comparison seen = outcome(symptom.options);
  const bool counts = symptom.is_rounding || seen.relative_error > inquiry.tolerance().rounding();
  if (right.error || seen.matches || !counts ||
      (symptom.cured_by && !outcome(*symptom.cured_by).matches)) {
    return std::nullopt;
  }
  return MinimalModel{std::move(part.model), std::move(part.inputs), part.units.size(),
                      seen.detail};
}

/// The units from `reach` before the first of `core` to `reach` after its last, or else all.
Indices neighbourhood(const Anatomy& anatomy, const Indices& core, size_t reach) {
  Indices units = anatomy.all();
  std::erase_if(units, [&](size_t unit) {
    return !core.empty() && (unit + reach < core.front() || unit > core.back() + reach);
  });
  return units;
}

}  // namespace

std::optional<MinimalModel> find_minimal_model(Inquiry& inquiry, const Indices& core,
                                               const Symptom& symptom) {
  // Each model that shows it is smaller than the one before, so the last is kept.
  std::optional<MinimalModel> smallest;
  const auto shows = [&](const Indices& others) {
    std::optional<MinimalModel> model = try_part(inquiry, united(core, others), symptom);
    const bool is_shown = model.has_value();
    if (is_shown) {
      smallest = std::move(model);
    }
    return is_shown;
  };
  if (shows({})) {
    return smallest;
  }
  constexpr size_t kGrowth = 4;
  const Anatomy& anatomy = inquiry.anatomy();
  for (size_t reach = 2, tried = core.size(); tried < anatomy.units().size(); reach *= kGrowth) {
    const Indices others = without(neighbourhood(anatomy, core, reach), core);
    tried = core.size() + others.size();
    if (shows(others)) {
      reduce(others, shows);
      break;
    }
  }
  return smallest;
}

}  // namespace ferrule::verification
