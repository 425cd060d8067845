#include "generate/model/config.h"

#include <algorithm>
#include <array>
#include <initializer_list>
#include <string_view>
#include <utility>

#include "base/ascii.h"
#include "base/file.h"
#include "generate/model/speech_config.h"
#include "generate/search/search_options.h"
#include "text/files/folder.h"

namespace ferrule {
namespace {

/// For models whose positions have no limit of their own, as with ALiBi.
constexpr int64_t kDefaultContext = 2048;

constexpr std::string_view kSpeechModel = "whisper";

/// Takes the first of the keys that has a value, and leaves `size` alone if none has.
void read_size(const Spec& object, std::initializer_list<std::string_view> keys, int64_t& size) {
  for (const std::string_view key : keys) {
    if (const Spec value = object[key]; !value.is_null()) {
      size = value.index();
      return;
    }
  }
}

/// Some files say -1 for no token.
void read_token(const Spec& value, std::optional<int32_t>& token) {
  if (value.is_number() && value.number() >= 0) {
    token = value.index();
  }
}

void read_special_ids(const Spec& object, DecoderSettings& settings) {
  read_token(object["bos_token_id"], settings.begin_token);
  read_token(object["pad_token_id"], settings.pad_token);
  read_token(object["decoder_start_token_id"], settings.start_token);
  if (const Spec end = object["eos_token_id"]; end.is_array()) {
    settings.end_tokens.clear();
    end.for_each_item([&](const Spec& token) { settings.end_tokens.push_back(token.index()); });
  } else if (!end.is_null() && end.number() >= 0) {
    settings.end_tokens = {end.index()};
  }
}

void read_stop_strings(const Spec& value, DecoderSettings& settings) {
  std::vector<std::string> stops;
  const auto read = [&](const Spec& stop) {
    require(!stop.string().empty(), "a stop string cannot be empty");
    stops.push_back(stop.string());
  };
  if (value.is_array()) {
    value.for_each_item(read);
  } else {
    read(value);
  }
  settings.stop_strings = std::move(stops);
}

void read_search_setting(const std::string& name, const Spec& value, DecoderSettings& settings) {
  if (name == "stop_strings") {
    read_stop_strings(value, settings);
    return;
  }
  double number = 0;
  if (value.is_flag()) {
    number = value.flag(false) ? 1 : 0;
  } else if (name == "early_stopping" && value.is_string() && value.string() == "never") {
    number = SearchOptions::kNeverStopEarly;
  } else {
    number = value.number();
  }
  SearchOptions::check_value(name, number);
  settings.search.emplace_back(name, number);
}

/// A model's files hold much else, and their user may be unable to mend them.
void read_own_search(const Spec& object, std::string_view file, DecoderConfig& config) {
  if (object.is_null()) {
    return;
  }
  object.for_each_member([&](const std::string& name, const Spec& value) {
    if (value.is_null() || (!SearchOptions::has(name) && name != "stop_strings")) {
      return;
    }
    try {
      read_search_setting(name, value, config.settings);
    } catch (const Error& error) {
      config.warnings.push_back(text("{}: {}, so it is ignored", file, error.what()));
    }
  });
}

void read_overlaid_search(const Spec& object, DecoderSettings& settings) {
  // onnxruntime-genai has these too, and they choose no token of a decoder's.
  constexpr auto kOthers = std::to_array<std::string_view>(
      {"batch_size", "past_present_share_buffer", "diversity_penalty", "blank_penalty"});
  if (object.is_null()) {
    return;
  }
  object.for_each_member([&](const std::string& name, const Spec& value) {
    if (!value.is_null() && std::ranges::count(kOthers, name) == 0) {
      read_search_setting(name, value, settings);
      settings.is_max_length_firm |= name == "max_length";
    }
  });
}

/// Beside top-k, onnxruntime-genai's settings have 0 for no top-p.
void translate_genai_top_p(DecoderSettings& settings) {
  if (const SearchOptions options(settings); options.top_p == 0 && options.top_k > 1) {
    settings.search.emplace_back("top_p", 1);
  }
}

void read_architecture(const Spec& file, DecoderConfig& config) {
  DecoderSettings& settings = config.settings;
  settings.type = file["model_type"].string("");
  settings.has_encoder = file["is_encoder_decoder"].flag(false);
  if (settings.type == kSpeechModel) {
    read_speech_settings(file, settings.speech.emplace());
    read_size(file, {"decoder_layers"}, config.layers);
  }
  // T5 has no such key: its positions are relative, and its n_positions is only a habit.
  read_size(file, {"max_position_embeddings"}, settings.longest_source);
  int64_t width = 0;
  for (const Spec& part : {file, file["text_config"]}) {
    read_special_ids(part, settings);
    read_size(part, {"vocab_size"}, settings.vocabulary);
    read_size(part,
              {"max_position_embeddings", "n_positions", "max_seq_len", "seq_length",
               "max_target_positions"},
              settings.context_length);
    read_size(part, {"hidden_size", "n_embd", "d_model"}, width);
    read_size(part,
              {"decoder_attention_heads", "num_attention_heads", "n_head", "num_heads", "n_heads"},
              config.heads);
    read_size(part, {"num_key_value_heads", "num_kv_heads"}, config.cache_heads);
    read_size(part, {"head_dim", "d_kv"}, config.head_size);
  }
  if (config.head_size == 0 && config.heads > 0) {
    config.head_size = width / config.heads;
  }
}

void read_genai_config(const Spec& file, DecoderConfig& config) {
  DecoderSettings& settings = config.settings;
  const Spec model = file["model"];
  const Spec decoder = model["decoder"];
  const Spec encoder = model["encoder"];
  settings.type = model["type"].string(settings.type);
  const bool hears = settings.type == kSpeechModel;
  if (!model["embedding"].is_null() || !decoder["pipeline"].is_null() ||
      (!encoder.is_null() && !hears)) {
    refuse("the model has several graphs. With a genai_config.json, only Whisper may");
  }
  if (hears && !settings.speech && !encoder.is_null()) {
    settings.speech.emplace();
  }
  config.encoder_file = encoder["filename"].string(config.encoder_file);
  read_size(decoder, {"num_hidden_layers"}, config.layers);
  read_special_ids(model, settings);
  read_size(model, {"vocab_size"}, settings.vocabulary);
  read_size(model, {"context_length"}, settings.context_length);
  read_size(decoder, {"num_attention_heads"}, config.heads);
  read_size(decoder, {"num_key_value_heads"}, config.cache_heads);
  read_size(decoder, {"head_size"}, config.head_size);

  config.graph_file = decoder["filename"].string(config.graph_file);
  for (const Spec& names : {encoder["outputs"], decoder["inputs"], decoder["outputs"]}) {
    if (!names.is_null()) {
      names.for_each_member([&](const std::string& role, const Spec& name) {
        config.port_names[role] = name.string();
      });
    }
  }
  const Spec session = decoder["session_options"];
  if (const Spec threads = session["intra_op_num_threads"]; !threads.is_null()) {
    config.threads = threads.index();
  }
  if (const Spec providers = session["provider_options"]; !providers.is_null()) {
    config.providers.clear();
    providers.for_each_item([&](const Spec& item) {
      item.for_each_member([&](const std::string& name, const Spec& /*options*/) {
        config.providers.push_back(name);
      });
    });
  }
}

}  // namespace

DecoderConfig read_decoder_config(const std::string& folder, std::span<const std::string> files,
                                  std::span<const std::string> overlays) {
  const auto if_present = [&](std::string_view name, FunctionRef<void(const Spec&)> read) {
    const auto found = std::ranges::find_if(files, [&](const std::string& file) {
      return equal_ignoring_case(file_name_of(file), name);
    });
    if (found != files.end()) {
      read_json_file(text("{}/{}", folder, *found), read);
    }
    return found != files.end();
  };
  DecoderConfig config;
  DecoderSettings& settings = config.settings;
  const bool has_architecture =
      if_present("config.json", [&](const Spec& file) { read_architecture(file, config); });
  if_present("generation_config.json", [&](const Spec& file) {
    read_special_ids(file, settings);
    read_own_search(file, "generation_config.json", config);
  });
  const bool has_genai = if_present("genai_config.json", [&](const Spec& file) {
    read_genai_config(file, config);
    read_own_search(file["search"], "genai_config.json", config);
  });
  if (!has_genai && !has_architecture) {
    fail(ErrorCode::kNotFound,
         "\"{}\" has neither a config.json nor a genai_config.json. Copy the model's own there",
         folder);
  }
  if (settings.speech) {
    if_present("generation_config.json",
               [&](const Spec& file) { read_speech_settings(file, *settings.speech); });
    settings.has_encoder = true;
    settle_alignment_heads(config);
  }
  for (const std::string& overlay : overlays) {
    try {
      const Spec file = Spec::parse(overlay);
      read_genai_config(file, config);
      read_overlaid_search(file["search"], settings);
    } catch (const Error& error) {
      fail(ErrorCode::kInvalidArgument, "the overlay: {}", error.what());
    }
  }
  if (has_genai) {
    translate_genai_top_p(settings);
  }
  if (settings.has_encoder && !settings.speech && !settings.start_token) {
    settings.start_token = settings.begin_token;
    if (!settings.start_token) {
      fail(ErrorCode::kInvalidFile,
           "\"{}\" is an encoder-decoder model, but its settings have no decoder_start_token_id",
           folder);
    }
  }
  settings.context_length = settings.context_length > 0 ? settings.context_length : kDefaultContext;
  config.cache_heads = config.cache_heads > 0 ? config.cache_heads : config.heads;
  return config;
}

}  // namespace ferrule
