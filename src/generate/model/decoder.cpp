#include "generate/model/decoder.h"

#include <algorithm>
#include <iterator>
#include <mutex>
#include <utility>

#include "base/ascii.h"
#include "generate/model/adaptation.h"
#include "generate/model/engine.h"
#include "generate/model/folder.h"
#include "generate/model/rewrite/in_place.h"
#include "generate/model/rewrite/projection.h"
#include "optimize/quantize_weights.h"
#include "provider/library.h"

namespace ferrule {
namespace {

/// Why the provider that comes first would not keep a cache in place, as far as a graph is not
/// needed to tell. Empty if it may.
std::string obstacle_in(const Lineup& lineup) {
  if (lineup.offloads.empty()) {
    return {};
  }
  const Offload& first = lineup.offloads.front();
  return std::ranges::count(first.provider->fusions(), "ferrule.Attention") > 0
             ? ""
             : text("provider \"{}\" does not offer ferrule.Attention", first.name);
}

/// Why a rewritten graph is placed so that its caches would move in every step. Empty if it is not.
std::string obstacle_in(const CompiledModel& compiled) {
  const std::vector<Offload>& offloads = compiled.lineup().offloads;
  bool any_offloaded = offloads.empty();
  bool together = true;
  const Values& outputs = compiled.model().graph.outputs();
  for (const Value* cache : std::span(outputs).subspan(InPlacePorts::kFirstUpdatedCache)) {
    any_offloaded |= cache->producer()->is_offloaded();
    for (const Node* reader : cache->readers()) {
      together &= reader->provider == cache->producer()->provider;
    }
  }
  return any_offloaded && together
             ? ""
             : text("provider \"{}\" does not take both TensorScatter and ferrule.Attention",
                    offloads.front().name);
}

/// Each row then has a source of its own.
bool reads_text_source(const DecoderSettings& settings) {
  return settings.has_encoder && !settings.speech;
}

class DecoderLoader {
 public:
  DecoderLoader(std::shared_ptr<Environment> environment, const std::string& path,
                const DecoderOptions& options, DecoderReport& report)
      : environment_(std::move(environment)),
        options_(options),
        session_options_(options.session),
        report_(report) {
    require(options.weight_bits == 0 || options.weight_bits == 4 || options.weight_bits == 8,
            "weights can be quantised to 4 or 8 bits, not {}", options.weight_bits);
    open(options.session.providers);
    local_ = find_variant(path, options.variant,
                          lineup_.offloads.empty() ? "cpu" : lineup_.offloads.front().name,
                          options.weight_bits != 0);
    parts_.config = read_decoder_config(local_.root, local_.variant.files, options.overlays);
    for (const std::string& warning : parts_.config.warnings) {
      environment_->logger->log(LogLevel::kWarning, "{}", warning);
    }
    follow_config(lower_case(path).ends_with(".onnx") || !options.variant.empty());
    report_.variant = local_.variant.name;
    report_.variant_reason = local_.variant.reason;
  }

  std::string folder() const {
    const std::string& inner = local_.variant.folder;
    return inner.empty() ? local_.root : text("{}/{}", local_.root, inner);
  }

  /// Null for a model that has none.
  std::unique_ptr<const Encoder> load_encoder() {
    if (!parts_.config.settings.has_encoder) {
      return nullptr;
    }
    if (local_.variant.encoder.empty()) {
      fail(ErrorCode::kNotFound,
           "\"{}\" is an encoder-decoder model, but has no encoder_model.onnx beside \"{}\"",
           folder(), local_.variant.graphs.front());
    }
    report_.files.push_back(local_.variant.encoder);
    std::unique_ptr<const Session> session = load_source_graph(local_.variant.encoder, false);
    const std::optional<SpeechSettings>& speech = parts_.config.settings.speech;
    if (!speech) {
      return std::make_unique<Encoder>(std::move(session));
    }
    const bool makes_caches = !parts_.config.encoder_file.empty();
    return std::make_unique<Encoder>(
        std::move(session),
        makes_caches ? nullptr : load_source_graph(local_.variant.graphs.front(), true),
        speech->mel_bands, speech->source_length);
  }

  EngineParts load() {
    std::string& why = report_.why_not_in_place;
    why = !options_.in_place ? "that was not asked for"
          : reads_text_source(parts_.config.settings)
              ? "a model with an encoder of text runs as it was exported"
              : obstacle_in(lineup_);
    if (why.empty()) {
      why = load_in_place();
    }
    report_.in_place = why.empty();
    const std::vector<std::string>& graphs = local_.variant.graphs;
    if (parts_.session == nullptr) {
      parts_.session = load_graph(graphs.back(), false);
    }
    if (!report_.in_place && graphs.size() > 1) {
      parts_.prompt_session = load_graph(graphs.front(), false);
      report_.files.push_back(graphs.front());
    }
    report_.files.push_back(graphs.back());
    const Model& ports = parts_.session->model();
    const size_t logits =
        report_.in_place ? InPlacePorts::kLogits : DecoderSignature(ports, parts_.config).logits;
    settle_vocabulary(ports.outputs[logits]);
    const std::shared_ptr<const CompiledModel> compiled = parts_.session->compiled();
    const Offload* offload = offload_of_output(*compiled, ports.outputs.size() - 1);
    report_.device = offload != nullptr ? offload->name : std::string(lineup_.host->name());
    parts_.selector =
        std::make_unique<TokenSelector>(environment_, selector_options(*compiled, logits));
    return std::move(parts_);
  }

 private:
  /// Leaves out the providers that cannot be used, so that each is warned of once.
  void open(std::span<const ProviderRequest> requests) {
    lineup_ = open_providers(*environment_, requests);
    std::vector<ProviderRequest> usable;
    for (size_t index = 0; index < lineup_.offloads.size(); ++index) {
      if (lineup_.offloads[index].provider != nullptr) {
        usable.push_back(requests[index]);
      }
    }
    std::erase_if(lineup_.offloads, [](const Offload& one) { return one.provider == nullptr; });
    usable.push_back({std::string(lineup_.host->name())});
    session_options_.providers = std::move(usable);
  }

  /// What the caller has not chosen, a genai_config.json may.
  void follow_config(bool is_graph_chosen) {
    const DecoderConfig& config = parts_.config;
    ModelVariant& variant = local_.variant;
    const auto beside_config = [&](const std::string& file) {
      return variant.folder.empty() ? file : variant.folder + "/" + file;
    };
    if (!config.graph_file.empty() && !is_graph_chosen) {
      const std::string graph = beside_config(config.graph_file);
      if (graph != variant.graphs.front()) {
        variant = {.name = config.graph_file,
                   .reason = "genai_config.json names it",
                   .folder = variant.folder,
                   .graphs = {graph}};
      }
    }
    if (!config.encoder_file.empty()) {
      variant.encoder = beside_config(config.encoder_file);
    }
    session_options_.threads =
        session_options_.threads > 0 ? session_options_.threads : config.threads;
    if (options_.session.providers.empty()) {
      // Its options are ONNX Runtime's own, and a path in it would load a stranger's code.
      std::vector<ProviderRequest> requests;
      for (const std::string& name : config.providers) {
        if (!is_provider_path(name)) {
          requests.push_back({name});
        }
      }
      open(requests);
    }
  }

  /// The encoder, or the part of a decoder that makes the keys and values of a source.
  std::unique_ptr<const Session> load_source_graph(const std::string& file, bool is_decoder) const {
    const std::string path = text("{}/{}", local_.root, file);
    SessionOptions options = session_options_;
    options.adapt = [=, config = parts_.config, bits = options_.weight_bits](Model& model,
                                                                             Team& team) {
      if (is_decoder) {
        keep_source_projection(model, DecoderSignature(model, config), team);
      }
      if (bits != 0) {
        quantize_weights(model.graph, bits, team);
      }
    };
    return std::make_unique<Session>(environment_, Source{.path = path}, std::move(options));
  }

  std::unique_ptr<const Session> load_graph(const std::string& file, bool in_place) const {
    const std::string path = text("{}/{}", local_.root, file);
    const Adaptation adapt{parts_.config, options_.weight_bits, in_place,
                           local_.variant.graphs.size() > 1, environment_->logger};
    SessionOptions options = session_options_;
    options.adapt = [adapt, path](Model& model, Team& team) {
      try {
        adapt(model, team);
      } catch (const Error& error) {
        throw error.within(text("cannot generate with \"{}\"", path));
      }
    };
    return std::make_unique<Session>(environment_, Source{.path = path}, std::move(options));
  }

  /// Returns why it did not work, and then may leave a session of the plain graph.
  std::string load_in_place() {
    try {
      parts_.session = load_graph(local_.variant.graphs.back(), true);
    } catch (const Error& error) {
      // A strict provider may still take all of the plain graph.
      if (lineup_.offloads.empty() || error.code() != ErrorCode::kUnsupported) {
        throw;
      }
      return error.what();
    }
    if (const std::optional<std::string> why = why_left_plain(parts_.session->model())) {
      return *why;
    }
    std::string obstacle = obstacle_in(*parts_.session->compiled());
    if (!obstacle.empty()) {
      parts_.session = nullptr;
    }
    return obstacle;
  }

  /// The graph has the last word: output layers are often wider than the tokenizer's vocabulary.
  void settle_vocabulary(const Port& logits) {
    int64_t& vocabulary = parts_.config.settings.vocabulary;
    if (logits.dimensions && !logits.dimensions->empty() && logits.dimensions->back().size > 0) {
      vocabulary = logits.dimensions->back().size;
    }
    if (vocabulary == 0) {
      fail(ErrorCode::kInvalidFile, "neither the graph nor the settings of \"{}\" give vocab_size",
           folder());
    }
  }

  /// Rules about the model's nodes and sizes mean nothing to the small graphs.
  SessionOptions selector_options(const CompiledModel& compiled, size_t logits) const {
    SessionOptions options{.threads = session_options_.threads};
    if (!device_of_output(compiled, logits).uses_host_memory()) {
      const Offload* offload = offload_of_output(compiled, logits);
      const size_t index = offload - compiled.lineup().offloads.data();
      options.providers = {{session_options_.providers[index].name, offload->options.device}};
    }
    return options;
  }

  std::shared_ptr<Environment> environment_;
  const DecoderOptions& options_;
  SessionOptions session_options_;
  DecoderReport& report_;
  Lineup lineup_;  // Only what can be used.
  LocalVariant local_;
  EngineParts parts_;
};

}  // namespace

void DecoderSettings::require_known(std::span<const int32_t> tokens) const {
  for (const int32_t token : tokens) {
    require(token >= 0 && token < vocabulary, "there is no token {}: the model's vocabulary has {}",
            token, vocabulary);
  }
}

Decoder::Decoder(std::shared_ptr<Environment> environment, const std::string& path,
                 const DecoderOptions& options)
    : environment_(std::move(environment)), path_(path), options_(options) {
  const std::shared_ptr<Logger>& logger = environment_->logger;
  DecoderLoader loader(environment_, path, options, report_);
  folder_ = loader.folder();
  encoder_ = loader.load_encoder();
  EngineParts parts = loader.load();
  settings_ = parts.config.settings;
  engine_ = (report_.in_place ? make_in_place_engine : make_plain_engine)(std::move(parts));
  logger->log(LogLevel::kInfo, "chose variant \"{}\": {}", report_.variant, report_.variant_reason);
  if (!report_.in_place && options.in_place) {
    // A warning is for what another export or provider might mend.
    logger->log(reads_text_source(settings_) ? LogLevel::kInfo : LogLevel::kWarning,
                "the cache will be copied at each token, which is slower: {}",
                report_.why_not_in_place);
  }
}

Decoder::~Decoder() = default;

EncodedSource Decoder::hear(std::span<const float> samples,
                            const Cancellation* cancellation) const {
  return encoder_->hear(samples, cancellation);
}

std::shared_ptr<const Decoder> Decoder::on_cpu() const {
  const std::lock_guard lock(cpu_mutex_);
  if (on_cpu_ == nullptr) {
    DecoderOptions options = options_;
    options.session.providers = {{"cpu"}};
    options.variant = report_.files.back();
    auto loaded = std::make_shared<const Decoder>(environment_, path_, options);
    const DelayFork whole;
    on_cpu_ = std::move(loaded);
  }
  return on_cpu_;
}

}  // namespace ferrule
