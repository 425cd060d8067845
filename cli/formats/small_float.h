#pragma once

#include <cstdint>
#include <optional>

#include "ferrule/ferrule.h"

// The floating-point types of 16 bits and under.
namespace ferrule::cli {

bool is_small_float(ferrule_element_type type);

double decode_small_float(ferrule_element_type type, uint32_t bits);

/// Rounds to the nearest, ties to even. Returns nothing for a value beyond the type's range.
std::optional<uint32_t> encode_small_float(ferrule_element_type type, double value);

}  // namespace ferrule::cli
