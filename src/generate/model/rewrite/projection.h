#pragma once

#include "base/team.h"
#include "generate/model/signature.h"

namespace ferrule {

/// Cuts a decoder that reads prompts down to the part that makes the keys and values of a source.
/// Its one input is then the encoder's states, for a batch of one.
void keep_source_projection(Model& model, const DecoderSignature& signature, Team& team);

}  // namespace ferrule
