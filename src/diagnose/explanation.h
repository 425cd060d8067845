#pragma once

#include <string>

#include "diagnose/json.h"

// An explanation is made once, as JSON. The forms for people are written from that.

namespace ferrule {

std::string explanation_as_text(const Json& explanation);
std::string explanation_as_html(const Json& explanation);

/// "1.5 MB", or "?" for null.
std::string readable_bytes(const Json& bytes);

/// "12.5%", or "?" for null.
std::string readable_share(const Json& share);

/// The positions of some of the explanation's nodes, given by index: "0-3, 5, 7/then_branch/0-2".
std::string readable_positions(const Json& explanation, const Json& nodes);

/// What a partition of static shapes does about one of its bounded dimensions.
std::string readable_padding(const Json& padding);

}  // namespace ferrule
