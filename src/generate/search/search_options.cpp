#include "generate/search/search_options.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "generate/search/option_field.h"

namespace ferrule {
namespace {

constexpr double kMostRows = 256;
constexpr double kLongest = INT32_MAX;
constexpr double kLargestSeed = 0x1p53;
constexpr double kLargestFactor = 1e6;

using SearchField = OptionField<SearchOptions>;

constexpr auto kSearchFields = std::to_array<SearchField>({
    {"do_sample", 0, 1, &SearchOptions::do_sample},
    {"temperature", 0, kLargestFactor, nullptr, &SearchOptions::temperature},
    {"top_k", 0, kLongest, &SearchOptions::top_k},
    {"top_p", 0, 1, nullptr, &SearchOptions::top_p},
    {"min_p", 0, 1, nullptr, &SearchOptions::min_p},
    {"random_seed", -1, kLargestSeed, &SearchOptions::random_seed},
    {"num_beams", 1, kMostRows, &SearchOptions::num_beams},
    {"num_return_sequences", 1, kMostRows, &SearchOptions::num_return_sequences},
    {"length_penalty", -100, 100, nullptr, &SearchOptions::length_penalty},
    {"early_stopping", 0, SearchOptions::kNeverStopEarly, &SearchOptions::early_stopping},
    {"repetition_penalty", 1 / kLargestFactor, kLargestFactor, nullptr,
     &SearchOptions::repetition_penalty},
    {"no_repeat_ngram_size", 0, kLongest, &SearchOptions::no_repeat_ngram_size},
    {"min_length", 0, kLongest, &SearchOptions::min_length},
    {"min_new_tokens", 0, kLongest, &SearchOptions::min_new_tokens},
    {"max_length", -1, kLongest, &SearchOptions::max_length},
    {"max_new_tokens", -1, kLongest, &SearchOptions::max_new_tokens},
    {"forced_bos_token_id", -1, kLongest, &SearchOptions::forced_bos_token_id},
    {"forced_eos_token_id", -1, kLongest, &SearchOptions::forced_eos_token_id},
    {"chunk_size", 0, kLongest, &SearchOptions::chunk_size},
});

}  // namespace

SearchOptions::SearchOptions(const DecoderSettings& settings)
    : end_tokens(settings.end_tokens), usual_stop_strings(settings.stop_strings) {
  for (const auto& [name, value] : settings.search) {
    set(name, value);
  }
  if (!settings.is_max_length_firm) {
    usual_length = std::exchange(max_length, kUnset);
  }
  usual_new_tokens = std::exchange(max_new_tokens, kUnset);
}

bool SearchOptions::has(std::string_view name) {
  return std::ranges::count(kSearchFields, name, &SearchField::name) > 0;
}

void SearchOptions::check_value(std::string_view name, double value) {
  SearchOptions().set(name, value);
}

void SearchOptions::set(std::string_view name, double value) {
  find_option<SearchOptions>(kSearchFields, name, "search").set(*this, value);
}

std::vector<std::pair<std::string_view, double>> SearchOptions::list() const {
  std::vector<std::pair<std::string_view, double>> values;
  values.reserve(kSearchFields.size());
  for (const SearchField& field : kSearchFields) {
    values.emplace_back(field.name, field.get(*this));
  }
  return values;
}

void SearchOptions::check(const DecoderSettings& settings) const {
  require(num_beams == 1 || !samples(),
          "beam search does not sample: leave out the options of sampling, set do_sample to false, "
          "or set num_beams to 1");
  require(num_return_sequences <= num_beams || samples(),
          "num_return_sequences is {}, which needs as many beams, or sampling; num_beams is {}",
          num_return_sequences, num_beams);
  const int64_t forced = std::max(forced_bos_token_id, forced_eos_token_id);
  require(forced < settings.vocabulary, "token {} cannot be forced: the model's vocabulary has {}",
          forced, settings.vocabulary);
  require(max_length <= settings.context_length,
          "max_length is {}, but the model's context is {} tokens", max_length,
          settings.context_length);
}

bool SearchOptions::is_end(int32_t token) const {
  return std::ranges::find(end_tokens, token) != end_tokens.end();
}

}  // namespace ferrule
