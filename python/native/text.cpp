#include "text.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "ferrule/text.hpp"

namespace ferrule::python {
namespace {

using Ids = std::vector<int32_t>;

void create_tokenizer(Tokenizer* self, nb::handle path) {
  const std::string name = Utf8(path).c_str();
  const WithoutGil released;
  new (self) Tokenizer(name);
}

std::pair<Ids, Ids> encode(const Tokenizer& self, nb::handle text, nb::handle pair,
                           size_t max_length, bool add_special_tokens) {
  const Utf8 first(text);
  const Utf8 second(pair.is_none() ? text : pair);
  const EncodeOptions options{pair.is_none() ? std::nullopt : std::optional(second.view()),
                              max_length, !add_special_tokens};
  const WithoutGil released;
  Encoding encoding = self.encode(first.view(), options);
  return {std::move(encoding.ids), std::move(encoding.type_ids)};
}

std::string render_chat(const Tokenizer& self, nb::handle messages, nb::handle tools,
                        nb::handle variables, nb::handle chat_template,
                        bool add_generation_prompt) {
  const Chat chat{Utf8(messages).c_str(), Utf8(tools).c_str(), Utf8(variables).c_str(),
                  Utf8(chat_template).c_str(), add_generation_prompt};
  const WithoutGil released;
  return self.render_chat(chat);
}

void create_stream(TokenStream* self, const Tokenizer& tokenizer, bool keep_special_tokens,
                   std::vector<std::string> stop_strings, const Ids& context) {
  new (self) TokenStream(tokenizer, {keep_special_tokens, std::move(stop_strings), context});
}

}  // namespace

void bind_text(nb::module_& module) {
  nb::class_<Tokenizer>(module, "Tokenizer")
      .def("__init__", &create_tokenizer)
      .def("size", &Tokenizer::size)
      .def("max_length", &Tokenizer::max_length)
      .def("token",
           [](const Tokenizer& self, int32_t id) {
             const std::optional<std::string_view> token = self.token(id);
             return token ? to_str(*token) : nb::none();
           })
      .def("find",
           [](const Tokenizer& self, nb::handle token) { return self.find(Utf8(token).view()); })
      .def("special_id", &Tokenizer::special_id)
      .def("encode", &encode, nb::arg(), nb::arg().none(), nb::arg(), nb::arg())
      .def("decode", [](const Tokenizer& self, const Ids& ids,
                        bool keep_special_tokens) { return self.decode(ids, keep_special_tokens); })
      .def("render_chat", &render_chat);

  nb::class_<TokenStream>(module, "TokenStream")
      .def("__init__", &create_stream)
      .def("push", [](TokenStream& self, int32_t id) { return to_str(self.push(id)); })
      .def("finish", [](TokenStream& self) { return to_str(self.finish()); })
      .def("stopped", &TokenStream::stopped);
}

}  // namespace ferrule::python
