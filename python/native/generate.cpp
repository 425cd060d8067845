#include "generate.h"

#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>

#include "ferrule/speech.hpp"
#include "values.h"

namespace ferrule::python {
namespace {

using Rows = std::vector<std::vector<int32_t>>;
using Texts = std::vector<std::string>;
using PythonModel = ReleasedWithoutGil<LanguageModel>;
using PythonGenerator = ReleasedWithoutGil<Generator>;
using PythonTranscriber = ReleasedWithoutGil<Transcriber>;

void create_model(PythonModel* self, const Environment& environment, nb::handle path,
                  std::string variant, std::string weights, const SessionOptions& session,
                  Texts overlays) {
  const std::string name = Utf8(path).c_str();
  const WithoutGil released;
  new (self) PythonModel(environment, name,
                         {std::move(variant), std::move(weights), &session, std::move(overlays)});
}

std::string choose_variant(const Texts& files, std::string variant, std::string weights,
                           const SessionOptions& session, const std::string& subject) {
  return choose_variant_json(files, {std::move(variant), std::move(weights), &session}, subject);
}

/// An array over the generator's own memory, so it is good only until the generator changes.
nb::object logits_of(PythonGenerator& self, const RunOptions* options) {
  const Generator::Logits logits = [&] {
    const WithoutGil released;
    return self.logits(options);
  }();
  const std::array shape = {static_cast<int64_t>(logits.rows),
                            static_cast<int64_t>(logits.values.size() / logits.rows)};
  return array_over(FERRULE_FLOAT32, shape, logits.values.data(), nb::find(self));
}

nb::tuple result_of(PythonGenerator& self, size_t index) {
  const GeneratedSequence sequence = self.result(index);
  return nb::make_tuple(std::vector(sequence.tokens.begin(), sequence.tokens.end()),
                        sequence.prompt_length, sequence.score);
}

nb::tuple progress_of(PythonGenerator& self, size_t index) {
  const GeneratedSequence sequence = self.result(index);
  return nb::make_tuple(sequence.last_token, static_cast<int>(sequence.ending));
}

nb::bytes text_of(PythonGenerator& self, size_t index, size_t from) {
  std::string_view text = self.result(index).text;
  text.remove_prefix(std::min(from, text.size()));
  return nb::bytes(text.data(), text.size());
}

nb::object next_segment(PythonTranscriber& self) {
  const std::optional<Segment> segment = [&] {
    const WithoutGil released;
    return self.next();
  }();
  if (!segment) {
    return nb::none();
  }
  nb::list words;
  for (const Word& word : segment->words) {
    words.append(nb::make_tuple(word.start, word.end, word.text));
  }
  return nb::make_tuple(segment->start, segment->end, segment->text, segment->tokens, words);
}

void bind_transcriber(nb::module_& module) {
  nb::class_<PythonTranscriber>(module, "Transcriber")
      .def(nb::init<const PythonModel&, const Tokenizer&>())
      .def("set", [](PythonTranscriber& self, const std::string& name,
                     double value) { self.set(name, value); })
      .def("set_text", [](PythonTranscriber& self, const std::string& name,
                          nb::handle value) { self.set_text(name, Utf8(value).view()); })
      .def("add",
           [](PythonTranscriber& self, const nb::bytes& samples) {
             self.add({static_cast<const float*>(samples.data()), samples.size() / sizeof(float)});
           })
      .def("finish", &Transcriber::finish)
      .def("next", &next_segment)
      .def("language", &Transcriber::language);
}

}  // namespace

void bind_generation(nb::module_& module) {
  bind_transcriber(module);
  module.def("choose_variant_json", &choose_variant);

  nb::class_<PythonModel>(module, "LanguageModel")
      .def("__init__", &create_model)
      .def("json", [](const PythonModel& self) { return to_str(self.json()); });

  nb::class_<Search>(module, "Search")
      .def("__init__", [](Search* self, const PythonModel& model) { new (self) Search(model); })
      .def("set",
           [](Search& self, const std::string& name, double value) { self.set(name, value); })
      .def("set_end_tokens",
           [](Search& self, const std::vector<int32_t>& tokens) { self.set_end_tokens(tokens); })
      .def("add_stop_string",
           [](Search& self, nb::handle text) { self.add_stop_string(Utf8(text).view()); })
      .def("json", &Search::json);

  const nb::call_guard<WithoutGil> without_gil;
  nb::class_<PythonGenerator>(module, "Generator")
      .def(nb::init<const PythonModel&, const Tokenizer*>(), nb::arg(), nb::arg().none())
      .def(
          "start",
          [](PythonGenerator& self, const Search& search, const Rows& prompts) {
            self.start(search, prompts);
          },
          without_gil)
      .def(
          "append", [](PythonGenerator& self, const Rows& more) { self.append(more); }, without_gil)
      .def("rewind", &Generator::rewind, without_gil)
      .def("read", &Generator::read, nb::arg().none(), without_gil)
      .def("step", &Generator::step, nb::arg().none(), without_gil)
      .def("logits", &logits_of, nb::arg().none())
      .def("is_done", &Generator::is_done)
      .def("tokens_run", &Generator::tokens_run)
      .def("result_count", &Generator::result_count)
      .def("result", &result_of)
      .def("progress", &progress_of)
      .def("text", &text_of);
}

}  // namespace ferrule::python
