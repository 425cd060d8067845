// `Decoder` and `DecoderState` behind one C function, which takes and gives JSON.

#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "audio/mel.h"
#include "ferrule/ferrule.h"
#include "generate/model/decoder_state.h"
#include "generate/model/variants.h"

namespace ferrule {
namespace {

using Json = nlohmann::json;

template <typename T>
Json list_of(std::span<T> elements) {
  return std::vector<std::remove_const_t<T>>(elements.begin(), elements.end());
}

Json token_or_null(std::optional<int32_t> token) {
  return token ? Json(*token) : Json();
}

class Driver {
 public:
  Json answer(const Json& call, float* logits) {
    const std::string verb = call.at("verb");
    const int64_t id = call.value("id", 0);
    if (verb == "choose") {
      return choose(call);
    }
    if (verb == "mel") {  // The samples are overwritten with their features.
      Team alone;
      const Tensor features = MelSpectrogram(call.at("bands"), call.at("frames"))
                                  .of({logits, call.at("count").get<size_t>()}, alone);
      std::ranges::copy(features.elements<float>(), logits);
      return {};
    }
    if (verb == "load") {
      return describe(*(decoders_[id] = load(call)));
    }
    if (verb == "start") {
      states_[id] =
          std::make_unique<DecoderState>(decoders_.at(call.at("decoder")), call.at("rows"));
      states_[id]->set_chunk_size(call.at("chunk_size"));
      return {};
    }
    if (verb == "release") {
      return states_.erase(id) + decoders_.erase(id);
    }
    return act(*states_.at(id), verb, call, logits);
  }

 private:
  static Json choose(const Json& call) {
    const ModelVariant variant = choose_variant(
        call.at("files").get<std::vector<std::string>>(), call.value("wanted", ""),
        call.value("provider", "cpu"), call.value("for_quantizing", false), "the folder");
    return {{"name", variant.name},
            {"reason", variant.reason},
            {"folder", variant.folder},
            {"graphs", variant.graphs},
            {"files", variant.files}};
  }

  std::shared_ptr<const Decoder> load(const Json& call) const {
    DecoderOptions options{.variant = call.value("variant", ""),
                           .weight_bits = call.value("weight_bits", 0),
                           .overlays = call.value("overlays", std::vector<std::string>()),
                           .in_place = call.value("in_place", true)};
    options.session.threads = call.value("threads", 0);
    options.session.optimization = call.value("optimization", Optimization::kAll);
    for (const Json& provider : call.at("providers")) {
      options.session.providers.push_back({provider.at(0), provider.at(1)});
    }
    return std::make_shared<Decoder>(environment_, call.at("path"), options);
  }

  static Json describe(const Decoder& decoder) {
    const DecoderSettings& settings = decoder.settings();
    const DecoderReport& report = decoder.report();
    return {{"folder", decoder.folder()},
            {"type", settings.type},
            {"vocabulary", settings.vocabulary},
            {"context_length", settings.context_length},
            {"begin_token", token_or_null(settings.begin_token)},
            {"pad_token", token_or_null(settings.pad_token)},
            {"end_tokens", settings.end_tokens},
            {"search", settings.search},
            {"variant", report.variant},
            {"variant_reason", report.variant_reason},
            {"files", report.files},
            {"device", report.device},
            {"in_place", report.in_place},
            {"why_not_in_place", report.why_not_in_place}};
  }

  static Json act(DecoderState& state, const std::string& verb, const Json& call, float* logits) {
    if (verb == "append") {
      const std::vector<std::vector<int32_t>> lists = call.at("tokens");
      Cancellation cancellation;
      cancellation.set(call.at("cancelled"));
      state.append(std::vector<DecoderState::Tokens>(lists.begin(), lists.end()), &cancellation);
    } else if (verb == "rewind") {
      state.rewind(call.at("row"), call.at("length"));
    } else if (verb == "reorder") {
      state.reorder(call.at("sources").get<std::vector<size_t>>());
    } else if (verb == "logits") {
      std::ranges::copy(state.logits(), logits);
    } else if (verb == "best") {
      const BestTokens best = state.best(call.at("count"), call.at("with_sums"));
      return {list_of(best.tokens), list_of(best.logits), list_of(best.log_sum_exps)};
    }
    std::vector<int64_t> lengths(state.rows());
    for (size_t row = 0; row < lengths.size(); ++row) {
      lengths[row] = state.length(row);
    }
    return lengths;
  }

  std::shared_ptr<Environment> environment_ = std::make_shared<Environment>(EnvironmentOptions());
  std::map<int64_t, std::shared_ptr<const Decoder>> decoders_;
  std::map<int64_t, std::unique_ptr<DecoderState>> states_;
};

}  // namespace
}  // namespace ferrule

/// The reply is good until the next call. `logits` has room for those that the call asks for.
extern "C" FERRULE_API const char* ferrule_drive_decoder(const char* call, float* logits) {
  using ferrule::Json;
  static auto* const driver = new ferrule::Driver();  // Nothing is torn down at exit.
  static std::string reply;
  try {
    reply = Json{{"result", driver->answer(Json::parse(call), logits)}}.dump();
  } catch (const std::exception& error) {
    reply = Json{{"error", error.what()}}.dump();
  }
  return reply.c_str();
}
