#pragma once

#include <memory>

#include "provider/provider.h"

namespace ferrule {

/// The built-in provider: tuned kernels where it has them, and portable ones for the rest.
std::unique_ptr<Provider> make_cpu_provider();

/// Only the portable kernels, one for each node: the oracle for everything else.
std::unique_ptr<Provider> make_reference_provider();

}  // namespace ferrule
