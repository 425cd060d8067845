#pragma once

#include <string>

#include "diagnose/trial.h"

namespace ferrule {

/// What a tool of ferrule/diagnose.h found.
struct Diagnosis {
  bool passed = false;
  std::string json;
  std::string text;
  /// The bytes of a model that shows a fault, if there is one, and its inputs.
  std::string model;
  NamedData inputs;
};

}  // namespace ferrule
