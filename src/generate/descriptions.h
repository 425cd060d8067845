#pragma once

#include <string>

#include "generate/model/decoder.h"
#include "generate/model/variants.h"
#include "generate/search/search_options.h"

// Descriptions in JSON. generate.h gives their fields.

namespace ferrule {

std::string describe_decoder(const Decoder& decoder);
std::string describe_variant(const ModelVariant& variant);
std::string describe_search(const SearchOptions& options);

}  // namespace ferrule
