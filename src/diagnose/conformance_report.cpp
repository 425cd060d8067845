#include <algorithm>
#include <array>

#include "diagnose/reports.h"
#include "diagnose/wording.h"

namespace ferrule {
namespace {

using conformance::Check;

constexpr std::array kResultNames = {"passed", "failed", "declined", "skipped"};

size_t count_results(std::span<const Check> checks, Check::Result result) {
  return std::ranges::count(checks, result, &Check::result);
}

/// A line for a group of checks, and one for each of its first failures.
std::string check_group_text(std::span<const Check> group) {
  constexpr size_t kMostFailuresShown = 20;
  std::string counts;
  for (const Check::Result result : {Check::kPassed, Check::kFailed, Check::kDeclined}) {
    if (const size_t count = count_results(group, result)) {
      counts += text("{}{} {}", counts.empty() ? "" : ", ", count, kResultNames[result]);
    }
  }
  std::string lines =
      text("{:<10} {}\n", group[0].group, counts.empty() ? "skipped: " + group[0].detail : counts);
  size_t failures = 0;
  for (const Check& check : group) {
    if (check.result == Check::kFailed && ++failures <= kMostFailuresShown) {
      lines += text("  FAILED {}\n    {}\n", check.name, without_controls(check.detail));
    }
  }
  return failures > kMostFailuresShown
             ? text("{}  and {} more\n", lines, failures - kMostFailuresShown)
             : lines;
}

}  // namespace

Diagnosis report_conformance(const std::string& provider, std::span<const Check> checks) {
  const size_t failures = count_results(checks, Check::kFailed);
  const bool ran_any = std::ranges::any_of(checks, [](const Check& check) {
    return check.group == "operators" && check.result == Check::kPassed;
  });
  const std::string summary =
      text("Provider \"{}\" {}", provider,
           failures > 0 ? text("fails {}", count_of(failures, "check"))
           : ran_any    ? "conforms"
                     : "takes none of the kit's graphs, so nothing that it computes was checked");
  Diagnosis diagnosis{.passed = failures == 0 && ran_any};
  Json json = {{"provider", provider}, {"passed", diagnosis.passed}, {"summary", summary}};
  for (size_t result = 0; result < kResultNames.size(); ++result) {
    json["counts"][kResultNames[result]] =
        count_results(checks, static_cast<Check::Result>(result));
  }
  for (const Check& check : checks) {
    json["checks"].push_back({{"group", check.group},
                              {"name", check.name},
                              {"result", kResultNames[check.result]},
                              {"detail", check.detail.empty() ? Json() : Json(check.detail)}});
  }
  while (!checks.empty()) {
    const size_t size = std::ranges::count(checks, checks[0].group, &Check::group);
    diagnosis.text += check_group_text(checks.first(size));
    checks = checks.subspan(size);
  }
  diagnosis.text += without_controls(summary) + ".\n";
  diagnosis.json = json_text(json);
  return diagnosis;
}

}  // namespace ferrule
