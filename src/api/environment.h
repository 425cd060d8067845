#pragma once

#include <memory>
#include <string>

#include "runtime/environment.h"

struct ferrule_env {
  std::shared_ptr<ferrule::Environment> environment;
  std::string instruction_set;
};
