#include "generate/model/speech_config.h"

#include <algorithm>
#include <array>

namespace ferrule {
namespace {

constexpr int32_t kMostBandsOrPositions = 1 << 14;

/// The heads that OpenAI gives for its models, each as 100 * layer + head.
struct PublishedHeads {
  int64_t layers;
  int64_t heads;
  int64_t vocabulary;
  std::array<int16_t, 24> chosen;  ///< Zeros fill it up.
};

// clang-format off
constexpr auto kPublishedHeads = std::to_array<PublishedHeads>({
    {4, 6, 51864, {100, 200, 205, 300, 301, 302, 303, 304}},      // tiny.en
    {4, 6, 51865, {202, 300, 302, 303, 304, 305}},                // tiny
    {6, 8, 51864, {303, 407, 501, 505, 507}},                     // base.en
    {6, 8, 51865, {301, 402, 403, 407, 501, 502, 504, 506}},      // base
    {12, 12, 51864, {606, 700, 703, 708, 802, 805, 807, 900, 904, 908, 910, 1000, 1001, 1002, 1003,
                     1006, 1011, 1102, 1104}},                    // small.en
    {12, 12, 51865, {503, 509, 800, 804, 807, 808, 900, 907, 909, 1005}},  // small
    {24, 16, 51864, {1104, 1401, 1412, 1414, 1504, 1600, 1604, 1609, 1712, 1714, 1807, 1810, 1815,
                     2000, 2003, 2009, 2014, 2112}},              // medium.en
    {24, 16, 51865, {1315, 1504, 1515, 1601, 2000, 2304}},        // medium
    {32, 20, 51866, {700, 1017, 1218, 1312, 1601, 1714, 1911, 2104, 2401, 2506}},  // large-v3
});
// clang-format on

std::vector<AttentionHead> usual_alignment_heads(const DecoderConfig& config) {
  std::vector<AttentionHead> heads;
  for (const PublishedHeads& model : kPublishedHeads) {
    if (model.layers == config.layers && model.heads == config.heads &&
        model.vocabulary == config.settings.vocabulary) {
      for (const auto* code = model.chosen.begin(); *code != 0; ++code) {
        heads.push_back({*code / 100, *code % 100});
      }
      return heads;
    }
  }
  for (int64_t layer = config.layers / 2; layer < config.layers; ++layer) {
    for (int64_t head = 0; head < config.heads; ++head) {
      heads.push_back({layer, head});
    }
  }
  return heads;
}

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
    heads = usual_alignment_heads(config);
  }
  std::ranges::stable_sort(heads, {}, &AttentionHead::layer);
}

}  // namespace ferrule
