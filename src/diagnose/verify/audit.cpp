#include "diagnose/verify/audit.h"

#include <utility>

namespace ferrule::verification {
namespace {

Comparison compare_results(const Unit& unit, const NamedData& seen, const NamedData& right,
                           Tolerance tolerance) {
  Comparison result;
  for (const std::string& name : unit.tensors) {
    if (seen.contains(name) && right.contains(name)) {
      result.merge(compare(seen.at(name), right.at(name), tolerance), text("\"{}\"", name));
    }
  }
  return result;
}

}  // namespace

Audit audit(Inquiry& inquiry, NamedData seen) {
  const Anatomy& anatomy = inquiry.anatomy();
  const NamedData& truth = inquiry.truth();
  const double rounding = inquiry.tolerance().rounding();
  for (const Port& input : inquiry.reference().model().inputs) {
    seen[input.name] = truth.at(input.name);
  }
  Audit result;
  for (const size_t index : anatomy.all()) {
    const Unit& unit = anatomy.units()[index];
    const double deviation = compare_results(unit, seen, truth, {}).relative_error;
    if (deviation > 0) {
      result.deviating.push_back(index);
    }
    if (deviation <= rounding) {
      continue;
    }
    Part part = anatomy.cut({index}, seen);
    const Trial right = inquiry.run_on_reference(part);
    if (right.error) {
      continue;  // What it was given is already beyond use, as an index out of range is.
    }
    Comparison own = compare_results(unit, seen, right.values, {.rtol = rounding});
    if (own.relative_error > rounding) {
      result.culprits.push_back({index, std::move(part.units), std::move(own)});
    } else if (!result.amplifier) {
      result.amplifier = index;
    }
  }
  return result;
}

}  // namespace ferrule::verification
