#pragma once

#include <nlohmann/json.hpp>

#include "cli/core/command.h"
#include "cli/core/console.h"
#include "cli/core/json.h"
#include "ferrule/diagnose.hpp"

namespace ferrule::cli {

inline void print_diagnosis(const Diagnosis& diagnosis, const CommonOptions& common) {
  if (common.json) {
    print_json(parse_library_json(diagnosis.report(FERRULE_REPORT_JSON)));
  } else {
    print(diagnosis.report());
  }
}

}  // namespace ferrule::cli
