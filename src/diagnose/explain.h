#pragma once

#include <span>
#include <string>

#include "runtime/session.h"

namespace ferrule {

/// Numbered as `ferrule_report_format`.
enum class ReportFormat { kJson, kText, kHtml };

/// Where each node runs and why. Sizes are those for the shapes of `inputs`, which may be any of
/// the model's or none. docs/offload.md gives the fields.
std::string explain(const Session& session, std::span<const Session::Input> inputs,
                    ReportFormat format);

}  // namespace ferrule
