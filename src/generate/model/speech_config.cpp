#include "generate/model/speech_config.h"

#include <algorithm>

namespace ferrule {
namespace {

constexpr int32_t kMostBandsOrPositions = 1 << 14;

void read_speech_size(const Spec& value, int64_t& size) {
  if (!value.is_null()) {
    size = value.index(kMostBandsOrPositions);
  }
}

void read_token_list(const Spec& list, std::optional<std::vector<int32_t>>& tokens) {
  if (!list.is_null()) {
    tokens.emplace();
    list.for_each_item([&](const Spec& token) { tokens->push_back(token.index()); });
  }
}

}  // namespace

void read_speech_settings(const Spec& file, SpeechSettings& speech) {
  read_speech_size(file["num_mel_bins"], speech.mel_bands);
  read_speech_size(file["max_source_positions"], speech.source_length);
  if (speech.source_length < 2) {
    file["max_source_positions"].reject("should be 2 or more");
  }
  read_speech_size(file["max_initial_timestamp_index"], speech.latest_first_time);
  if (const Spec flag = file["is_multilingual"]; !flag.is_null()) {
    speech.is_multilingual = flag.flag(true);
  }
  read_token_list(file["suppress_tokens"], speech.suppressed_tokens);
  if (const Spec heads = file["alignment_heads"]; !heads.is_null()) {
    speech.alignment_heads.clear();
    heads.for_each_item([&](const Spec& pair) {
      if (pair.size() != 2) {
        pair.reject("should be a layer and a head");
      }
      speech.alignment_heads.push_back({pair.at(0).index(), pair.at(1).index()});
    });
  }
}

void settle_alignment_heads(DecoderConfig& config) {
  constexpr int64_t kMostLayersOrHeads = 256;
  if (std::min(config.layers, config.heads) < 1 ||
      std::max(config.layers, config.heads) > kMostLayersOrHeads) {
    fail(ErrorCode::kInvalidFile, "the model's settings give its decoder {} layers of {} heads",
         config.layers, config.heads);
  }
  std::vector<AttentionHead>& heads = config.settings.speech->alignment_heads;
  const size_t dropped = std::erase_if(heads, [&](AttentionHead one) {
    return one.layer >= config.layers || one.head >= config.heads;
  });
  if (dropped > 0) {
    config.warnings.push_back(
        text("the model does not have {} of its alignment_heads, so those are ignored", dropped));
  }
  if (heads.empty()) {
    for (int64_t index = config.layers / 2 * config.heads; index < config.layers * config.heads;
         ++index) {
      heads.push_back({index / config.heads, index % config.heads});
    }
  }
  std::ranges::sort(heads);
}

}  // namespace ferrule
