/// Ferrule's C++ API for generation: a header-only layer over generate.h, which documents each
/// call.
///
///   const ferrule::LanguageModel model(environment, folder);
///   const ferrule::Tokenizer tokenizer(folder);
///   ferrule::Generator generator(model, &tokenizer);
///   ferrule::Search search(model);
///   generator.start(search.set("max_new_tokens", 50), {tokenizer.encode(text).ids});
///   while (!generator.is_done()) {
///     generator.step();
///   }
///   std::cout << generator.result().text;
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/ferrule.hpp"
#include "ferrule/generate.h"
#include "ferrule/text.hpp"

namespace ferrule {
inline namespace v1 {

struct LanguageModelOptions {
  std::string variant;
  std::string weights;
  const SessionOptions* session = nullptr;
  std::vector<std::string> overlays;
};

namespace client {

inline std::vector<const char*> lend_strings(std::span<const std::string> strings) {
  std::vector<const char*> pointers;
  pointers.reserve(strings.size());
  for (const std::string& string : strings) {
    pointers.push_back(string.c_str());
  }
  return pointers;
}

/// Calls `use` with the options as the C API takes them.
template <typename Use>
auto with_plain_options(const LanguageModelOptions& options, const Use& use) {
  const std::vector<const char*> overlays = lend_strings(options.overlays);
  const ferrule_language_model_options plain{
      sizeof plain,
      options.variant.c_str(),
      options.weights.c_str(),
      options.session != nullptr ? options.session->get() : nullptr,
      overlays.data(),
      overlays.size()};
  return use(&plain);
}

}  // namespace client

inline std::string choose_variant_json(client::List<std::string> files,
                                       const LanguageModelOptions& options,
                                       const std::string& subject) {
  return client::with_plain_options(options, [&](const auto* plain) {
    return client::take_text(client::create<char>(ferrule_choose_variant,
                                                  client::lend_strings(files).data(), files.size(),
                                                  plain, subject.c_str()));
  });
}

class LanguageModel
    : public client::Handle<ferrule_language_model, ferrule_language_model_release> {
 public:
  using Handle::Handle;

  LanguageModel(const Environment& environment, const std::string& path,
                const LanguageModelOptions& options = {})
      : Handle(client::with_plain_options(options, [&](const auto* plain) {
          return client::create<ferrule_language_model>(ferrule_language_model_create,
                                                        environment.get(), path.c_str(), plain);
        })) {}

  std::string_view json() const { return ferrule_language_model_json(get()); }
};

class Search : public client::Handle<ferrule_search, ferrule_search_release> {
 public:
  using Handle::Handle;

  explicit Search(const LanguageModel& model)
      : Handle(client::create<ferrule_search>(ferrule_search_create, model.get())) {}

  Search& set(const std::string& name, double value) {
    check(ferrule_search_set(get(), name.c_str(), value));
    return *this;
  }

  Search& set_end_tokens(client::List<int32_t> tokens) {
    check(ferrule_search_set_end_tokens(get(), {tokens.data(), tokens.size()}));
    return *this;
  }

  Search& add_stop_string(std::string_view text) {
    check(ferrule_search_add_stop_string(get(), client::lend_string(text)));
    return *this;
  }

  std::string json() const {
    return client::take_text(client::create<char>(ferrule_search_describe, get()));
  }
};

/// What it refers to is valid until the generator next changes.
struct GeneratedSequence {
  std::span<const int32_t> tokens;
  size_t prompt_length;
  int32_t last_token;
  ferrule_ending ending;
  float score;
  std::string_view text;

  std::span<const int32_t> new_tokens() const { return tokens.subspan(prompt_length); }
};

class Generator : public client::Handle<ferrule_generator, ferrule_generator_release> {
 public:
  using Handle::Handle;
  using Rows = client::List<std::vector<int32_t>>;

  struct Logits {
    std::span<float> values;
    size_t rows;
  };

  explicit Generator(const LanguageModel& model, const Tokenizer* tokenizer = nullptr)
      : Handle(client::create<ferrule_generator>(ferrule_generator_create, model.get(),
                                                 tokenizer ? tokenizer->get() : nullptr)) {}

  void start(const Search& search, Rows prompts) {
    check(ferrule_generator_start(get(), search.get(), lend(prompts).data(), prompts.size()));
  }

  void append(Rows more) { check(ferrule_generator_append(get(), lend(more).data(), more.size())); }
  void rewind(size_t length) { check(ferrule_generator_rewind(get(), length)); }

  void read(const RunOptions* options = nullptr) {
    check(ferrule_generator_read(get(), handle_of(options)));
  }

  void step(const RunOptions* options = nullptr) {
    check(ferrule_generator_step(get(), handle_of(options)));
  }

  Logits logits(const RunOptions* options = nullptr) {
    float* values = nullptr;
    size_t rows = 0;
    size_t vocabulary = 0;
    check(ferrule_generator_logits(get(), handle_of(options), &values, &rows, &vocabulary));
    return {{values, rows * vocabulary}, rows};
  }

  bool is_done() const { return ferrule_generator_is_done(get()); }
  size_t tokens_run() const { return ferrule_generator_tokens_run(get()); }
  size_t result_count() const { return ferrule_generator_result_count(get()); }

  GeneratedSequence result(size_t index = 0) {
    const auto& plain =
        *client::create<const ferrule_generated_sequence>(ferrule_generator_result, get(), index);
    return {{plain.tokens.ids, plain.tokens.count},
            plain.prompt_length,
            plain.last_token,
            plain.ending,
            plain.score,
            {plain.text.data, plain.text.size}};
  }

 private:
  static const ferrule_run_options* handle_of(const RunOptions* options) {
    return options != nullptr ? options->get() : nullptr;
  }

  static std::vector<ferrule_tokens> lend(Rows rows) {
    std::vector<ferrule_tokens> plain;
    plain.reserve(rows.size());
    for (const std::vector<int32_t>& row : rows) {
      plain.push_back({row.data(), row.size()});
    }
    return plain;
  }
};

}  // namespace v1
}  // namespace ferrule
