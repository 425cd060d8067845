#pragma once

#include <memory>

#include "ferrule/text.h"
#include "text/tokenizer.h"

struct ferrule_tokenizer {
  std::shared_ptr<const ferrule::Tokenizer> tokenizer;
};
