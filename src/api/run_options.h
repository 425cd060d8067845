#pragma once

#include <atomic>
#include <memory>

#include "base/cancellation.h"
#include "diagnose/profile.h"
#include "ferrule/ferrule.h"
#include "runtime/session.h"
#include "support/function_ref.h"

namespace ferrule {

/// The run options that any thread may change, and that a load or run may outlive the handle of.
struct Stopping {
  Cancellation flag;
  std::atomic<int64_t> timeout = 0;

  RunOptions options() const { return {.cancellation = &flag, .timeout = timeout.load()}; }
};

/// As `guarded`, for work that `options` may stop. It is given what does that, which may be null.
ferrule_status* with_cancellation(const ferrule_run_options* options,
                                  FunctionRef<void(const Cancellation*)> work);

}  // namespace ferrule

struct ferrule_run_options {
  std::shared_ptr<ferrule::Stopping> stopping = std::make_shared<ferrule::Stopping>();
  std::shared_ptr<ferrule::Profile> profile;
};
