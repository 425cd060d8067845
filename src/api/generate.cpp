#include "api/generate.h"

#include "api/boundary.h"
#include "api/environment.h"
#include "api/run_options.h"
#include "api/session.h"
#include "api/sized_struct.h"
#include "api/text.h"
#include "base/ascii.h"
#include "generate/descriptions.h"
#include "generate/search/generator.h"
#include "provider/library.h"

using namespace ferrule;

struct ferrule_search {
  SearchOptions options;
};

struct ferrule_generator {
  std::shared_ptr<const Decoder> decoder;
  Generator generator;
  ferrule_generated_sequence result{};
};

namespace {

std::vector<std::string> required_texts(const char* const* texts, size_t count, const char* name) {
  std::vector<std::string> list;
  for (const char* one : required_array(texts, count, name)) {
    list.push_back(required_text(one, name));
  }
  return list;
}

DecoderOptions decoder_options(const ferrule_language_model_options* given) {
  const auto known = read_sized_struct(given, "ferrule_language_model_options");
  const std::string weights = lower_case(known.weights != nullptr ? known.weights : "");
  require(weights.empty() || weights == "int8" || weights == "int4",
          "weights is \"{}\", but the choices are \"int8\" and \"int4\"", weights);
  return {.variant = known.variant != nullptr ? known.variant : "",
          .weight_bits = weights.empty() ? 0 : weights.back() - '0',
          .overlays = required_texts(known.overlays, known.overlay_count, "overlays"),
          .session = known.session != nullptr ? known.session->options : SessionOptions()};
}

std::vector<std::span<const int32_t>> token_rows(const ferrule_tokens* rows, size_t count) {
  std::vector<std::span<const int32_t>> spans;
  for (const ferrule_tokens& row : required_array(rows, count, "tokens")) {
    spans.push_back(required_array(row.ids, row.count, "ids"));
  }
  return spans;
}

Generator& generator_of(ferrule_generator* handle) {
  return required(handle, "generator").generator;
}

}  // namespace

ferrule_status* ferrule_language_model_create(ferrule_env* env, const char* path,
                                              const ferrule_language_model_options* options,
                                              ferrule_language_model** model) {
  return guarded([&] {
    ferrule_language_model*& result = required(model, "model");
    const auto decoder = std::make_shared<const Decoder>(
        required(env, "env").environment, required_text(path, "path"), decoder_options(options));
    result = new ferrule_language_model{decoder, describe_decoder(*decoder)};
  });
}

void ferrule_language_model_release(ferrule_language_model* model) {
  delete model;
}

const char* ferrule_language_model_json(const ferrule_language_model* model) {
  return model->json.c_str();
}

ferrule_status* ferrule_choose_variant(const char* const* files, size_t file_count,
                                       const ferrule_language_model_options* options,
                                       const char* subject, char** json) {
  return guarded([&] {
    char*& result = required(json, "json");
    const DecoderOptions wanted = decoder_options(options);
    const std::vector<ProviderRequest>& providers = wanted.session.providers;
    result = give_text(describe_variant(
        choose_variant(required_texts(files, file_count, "files"), wanted.variant,
                       providers.empty() ? "cpu" : short_provider_name(providers[0].name),
                       wanted.weight_bits > 0, required_text(subject, "subject"))));
  });
}

ferrule_status* ferrule_search_create(const ferrule_language_model* model,
                                      ferrule_search** search) {
  return guarded([&] {
    ferrule_search*& result = required(search, "search");
    result = new ferrule_search{SearchOptions(required(model, "model").decoder->settings())};
  });
}

void ferrule_search_release(ferrule_search* search) {
  delete search;
}

ferrule_status* ferrule_search_set(ferrule_search* search, const char* name, double value) {
  return guarded(
      [&] { required(search, "search").options.set(required_text(name, "name"), value); });
}

ferrule_status* ferrule_search_set_end_tokens(ferrule_search* search, ferrule_tokens tokens) {
  return guarded([&] {
    const std::span<const int32_t> ids = required_array(tokens.ids, tokens.count, "ids");
    required(search, "search").options.end_tokens.assign(ids.begin(), ids.end());
  });
}

ferrule_status* ferrule_search_add_stop_string(ferrule_search* search, ferrule_string text) {
  return guarded([&] {
    const std::string_view letters = required_view(text, "text");
    require(!letters.empty(), "a stop string cannot be empty");
    required(search, "search").options.stop_strings.emplace_back(letters);
  });
}

ferrule_status* ferrule_search_describe(const ferrule_search* search, char** json) {
  return guarded([&] {
    char*& result = required(json, "json");
    result = give_text(describe_search(required(search, "search").options));
  });
}

ferrule_status* ferrule_generator_create(const ferrule_language_model* model,
                                         const ferrule_tokenizer* tokenizer,
                                         ferrule_generator** generator) {
  return guarded([&] {
    ferrule_generator*& result = required(generator, "generator");
    const std::shared_ptr<const Decoder>& decoder = required(model, "model").decoder;
    result = new ferrule_generator{decoder, {decoder, tokenizer ? tokenizer->tokenizer : nullptr}};
  });
}

void ferrule_generator_release(ferrule_generator* generator) {
  delete generator;
}

ferrule_status* ferrule_generator_start(ferrule_generator* generator, const ferrule_search* search,
                                        const ferrule_tokens* prompts, size_t count) {
  return guarded([&] {
    ferrule_generator& handle = required(generator, "generator");
    handle.generator.start(token_rows(prompts, count),
                           search ? search->options : SearchOptions(handle.decoder->settings()));
  });
}

ferrule_status* ferrule_generator_append(ferrule_generator* generator, const ferrule_tokens* more,
                                         size_t count) {
  return guarded([&] { generator_of(generator).append(token_rows(more, count)); });
}

ferrule_status* ferrule_generator_rewind(ferrule_generator* generator, size_t length) {
  return guarded([&] { generator_of(generator).rewind(static_cast<int64_t>(length)); });
}

ferrule_status* ferrule_generator_read(ferrule_generator* generator,
                                       const ferrule_run_options* options) {
  return with_cancellation(
      options, [&](const Cancellation* stop) { generator_of(generator).catch_up(stop); });
}

ferrule_status* ferrule_generator_step(ferrule_generator* generator,
                                       const ferrule_run_options* options) {
  return with_cancellation(options,
                           [&](const Cancellation* stop) { generator_of(generator).step(stop); });
}

ferrule_status* ferrule_generator_logits(ferrule_generator* generator,
                                         const ferrule_run_options* options, float** logits,
                                         size_t* rows, size_t* vocabulary) {
  return with_cancellation(options, [&](const Cancellation* stop) {
    Generator& own = generator_of(generator);
    float*& result = required(logits, "logits");
    size_t& height = required(rows, "rows");
    size_t& width = required(vocabulary, "vocabulary");
    const std::span<float> values = own.logits(stop);
    result = values.data();
    height = own.rows().size();
    width = values.size() / height;
  });
}

bool ferrule_generator_is_done(const ferrule_generator* generator) {
  return generator->generator.is_done();
}

size_t ferrule_generator_tokens_run(const ferrule_generator* generator) {
  return generator->generator.tokens_run();
}

size_t ferrule_generator_result_count(const ferrule_generator* generator) {
  return generator->generator.result_count();
}

ferrule_status* ferrule_generator_result(ferrule_generator* generator, size_t index,
                                         const ferrule_generated_sequence** sequence) {
  return guarded([&] {
    const ferrule_generated_sequence*& result = required(sequence, "sequence");
    const Sequence& found = generator_of(generator).result(index);
    generator->result = {.tokens = {found.tokens.data(), found.tokens.size()},
                         .prompt_length = static_cast<size_t>(found.prompt_length),
                         .last_token = found.last_token,
                         .ending = static_cast<ferrule_ending>(found.ending),
                         .score = found.score,
                         .text = {found.text.c_str(), found.text.size()}};
    result = &generator->result;
  });
}
