#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "generate/model/encoder.h"
#include "runtime/environment.h"
#include "runtime/session_options.h"

namespace ferrule {

class DecoderEngine;

struct DecoderOptions {
  /// Which of the folder's models: see `choose_variant`. Empty for the one that suits the device.
  std::string variant;
  /// 8 or 4 quantises a float model as it loads. 0 leaves the weights as they are.
  int weight_bits = 0;
  /// JSON in the form of genai_config.json, which is laid over the folder's own settings.
  std::vector<std::string> overlays;
  /// False runs the graph as it was exported, with a cache that is copied at each step.
  bool in_place = true;
  SessionOptions session;
};

struct AttentionHead {
  int64_t layer;
  int64_t head;
};

/// What they say about Whisper alone.
struct SpeechSettings {
  int64_t mel_bands = 0;           ///< 0 if only the encoder's graph says.
  int64_t source_length = 1500;    ///< The encoder's positions.
  int64_t latest_first_time = 50;  ///< Of a window's first timestamp, in positions.
  std::optional<bool> is_multilingual;
  std::optional<std::vector<int32_t>> suppressed_tokens;
  /// Those whose attention to the source follows the time of each token. In order of layers.
  std::vector<AttentionHead> alignment_heads;
};

/// What a folder's JSON files and its graph say about a model.
struct DecoderSettings {
  std::string type;  ///< Such as "llama" or "gpt2". It may be empty.
  int64_t vocabulary = 0;
  int64_t context_length = 0;
  /// Whether a prompt goes to an encoder. The decoder then begins with `start_token`.
  bool has_encoder = false;
  int64_t longest_source = INT32_MAX;  ///< That the encoder takes.
  /// If the encoder takes audio. Then a prompt is the decoder's, and all rows share one source.
  std::optional<SpeechSettings> speech;
  std::optional<int32_t> start_token;
  std::optional<int32_t> begin_token;
  std::optional<int32_t> pad_token;
  std::vector<int32_t> end_tokens;
  /// The model's own search settings, by their names in genai_config.json or else in
  /// generation_config.json ("do_sample", "top_k", "max_new_tokens"...), with true as 1. A later
  /// entry overrides an earlier one. The search takes each of them.
  std::vector<std::pair<std::string, double>> search;
  /// Whether max_length comes from an overlay, and so is the caller's own limit.
  bool is_max_length_firm = false;
  std::vector<std::string> stop_strings;

  /// Throws if one is not in the vocabulary.
  void require_known(std::span<const int32_t> tokens) const;
};

/// What was chosen as a model loaded, and why, in words for its user.
struct DecoderReport {
  std::string variant;
  std::string variant_reason;
  std::vector<std::string> files;  ///< The graphs that were read, relative to the folder.
  std::string device;              ///< Where the cache lives.
  bool in_place = false;
  std::string why_not_in_place;
};

/// A language model that is ready to run. It does not change, and any number of `DecoderState`s may
/// use it at once.
class Decoder {
 public:
  /// `path` is a folder from onnxruntime-genai's builder, Optimum or transformers.js, or one of the
  /// ONNX files in such a folder.
  Decoder(std::shared_ptr<Environment> environment, const std::string& path,
          const DecoderOptions& options);
  ~Decoder();

  /// The folder that has the model's JSON files, and so its tokenizer.
  const std::string& folder() const { return folder_; }
  const DecoderSettings& settings() const { return settings_; }
  const DecoderReport& report() const { return report_; }

  /// For a model of speech: runs its encoder on as many samples as that takes, or fewer.
  EncodedSource hear(std::span<const float> samples, const Cancellation* cancellation) const;

  /// The same model on the CPU alone, which is loaded at the first call.
  std::shared_ptr<const Decoder> on_cpu() const;

 private:
  friend class DecoderState;

  std::shared_ptr<Environment> environment_;
  std::string path_;
  DecoderOptions options_;
  std::string folder_;
  DecoderSettings settings_;
  DecoderReport report_;
  std::unique_ptr<const Encoder> encoder_;
  std::unique_ptr<DecoderEngine> engine_;
  mutable LongMutex cpu_mutex_;
  mutable std::shared_ptr<const Decoder> on_cpu_;
};

}  // namespace ferrule
