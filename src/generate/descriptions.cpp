#include "generate/descriptions.h"

#include "diagnose/json.h"

namespace ferrule {

std::string describe_decoder(const Decoder& decoder) {
  const DecoderSettings& settings = decoder.settings();
  const DecoderReport& report = decoder.report();
  const auto or_null = [](std::optional<int32_t> token) { return token ? Json(*token) : Json(); };
  return json_text(
      {{"type", settings.type},
       {"vocabulary", settings.vocabulary},
       {"context_length", settings.context_length},
       {"has_encoder", settings.has_encoder},
       {"takes_speech", settings.speech.has_value()},
       {"begin_token", or_null(settings.begin_token)},
       {"pad_token", or_null(settings.pad_token)},
       {"end_tokens", settings.end_tokens},
       {"folder", decoder.folder()},
       {"variant", report.variant},
       {"variant_reason", report.variant_reason},
       {"files", report.files},
       {"device", report.device},
       {"in_place", report.in_place},
       {"why_not_in_place", report.in_place ? Json() : Json(report.why_not_in_place)}});
}

std::string describe_variant(const ModelVariant& variant) {
  return json_text({{"variant", variant.name},
                    {"reason", variant.reason},
                    {"graph", variant.graphs.front()},
                    {"files", variant.files}});
}

std::string describe_search(const SearchOptions& options) {
  Json values = Json::object();
  for (const auto& [name, value] : options.list()) {
    values[std::string(name)] = value;
  }
  return json_text(values);
}

}  // namespace ferrule
