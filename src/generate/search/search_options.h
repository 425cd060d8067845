#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "generate/model/decoder.h"

namespace ferrule {

/// How tokens are chosen, and when that ends. The names and meanings are those of `transformers`;
/// docs/generation.md lists them.
struct SearchOptions {
  static constexpr int64_t kUnset = -1;
  static constexpr int64_t kNeverStopEarly = 2;

  SearchOptions() = default;

  /// The model's own.
  explicit SearchOptions(const DecoderSettings& settings);

  /// A switch is 0 or 1. Throws for an unknown name, or a value that is out of range.
  void set(std::string_view name, double value);

  static bool has(std::string_view name);

  /// Throws where `set` would.
  static void check_value(std::string_view name, double value);

  /// All that `set` takes.
  std::vector<std::pair<std::string_view, double>> list() const;

  /// Throws if some do not go together, or do not suit the model.
  void check(const DecoderSettings& settings) const;

  bool samples() const { return do_sample != 0 && temperature > 0 && top_k != 1; }

  /// How many rows of the model each prompt takes.
  size_t rows_per_prompt() const { return num_beams > 1 ? num_beams : num_return_sequences; }

  bool is_end(int32_t token) const;

  int64_t do_sample = 0;
  double temperature = 1;
  int64_t top_k = 50;
  double top_p = 1;
  double min_p = 0;
  int64_t random_seed = kUnset;

  int64_t num_beams = 1;
  int64_t num_return_sequences = 1;
  double length_penalty = 1;
  int64_t early_stopping = 0;  ///< A switch, or `kNeverStopEarly`.

  double repetition_penalty = 1;
  int64_t no_repeat_ngram_size = 0;
  int64_t min_length = 0;
  int64_t min_new_tokens = 0;
  int64_t max_length = kUnset;
  int64_t max_new_tokens = kUnset;
  int64_t forced_bos_token_id = kUnset;
  int64_t forced_eos_token_id = kUnset;
  int64_t chunk_size = 0;

  /// If set, it may ban tokens, given those after the prompt, by making their scores -infinity.
  /// Without beams, a sequence's score is then its log-probability among the tokens that were left.
  std::function<void(std::span<const int32_t> tokens, std::span<float> scores)> rules;

  std::vector<int32_t> end_tokens;
  std::vector<std::string> stop_strings;
  /// The model's own. They count where there is a tokenizer and the caller gives none.
  std::vector<std::string> usual_stop_strings;

  /// The model's own limits. They count only if the caller sets neither, and give way to the
  /// context.
  int64_t usual_length = kUnset;
  int64_t usual_new_tokens = kUnset;
};

}  // namespace ferrule
