#pragma once

#include <memory>
#include <string>

#include "ferrule/generate.h"
#include "generate/model/decoder.h"

struct ferrule_language_model {
  std::shared_ptr<const ferrule::Decoder> decoder;
  std::string json;
};

namespace ferrule {

/// As `guarded`, for work that `options` may stop. It is given what does that, which may be null.
ferrule_status* with_cancellation(const ferrule_run_options* options,
                                  FunctionRef<void(const Cancellation*)> work);

}  // namespace ferrule
