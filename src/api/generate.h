#pragma once

#include <memory>
#include <string>

#include "ferrule/generate.h"
#include "generate/model/decoder.h"

struct ferrule_language_model {
  std::shared_ptr<const ferrule::Decoder> decoder;
  std::string json;
};
