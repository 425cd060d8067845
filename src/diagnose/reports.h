#pragma once

#include <span>

#include "diagnose/conformance/kit.h"
#include "diagnose/diagnosis.h"
#include "diagnose/verify/verification.h"

// The reports of ferrule/diagnose.h, which gives their fields.

namespace ferrule {

/// With no requests, all that are built in or installed.
Diagnosis describe_providers(Environment& environment, std::vector<ProviderRequest> requests);

Diagnosis report_conformance(const std::string& provider,
                             std::span<const conformance::Check> checks);

Diagnosis report_verification(verification::Verification result);

}  // namespace ferrule
