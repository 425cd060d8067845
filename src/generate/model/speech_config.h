#pragma once

#include "generate/model/config.h"
#include "text/files/spec.h"

namespace ferrule {

/// Takes what it finds of them in a config.json or a generation_config.json.
void read_speech_settings(const Spec& file, SpeechSettings& speech);

/// Drops the alignment heads that the model does not have. With none left, it takes those of
/// OpenAI's model of the same sizes, or else all the heads of the later half of the layers.
void settle_alignment_heads(DecoderConfig& config);

}  // namespace ferrule
