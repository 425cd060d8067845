#include <gtest/gtest.h>
#include <unistd.h>

#include <cstddef>
#include <filesystem>
#include <fstream>

#include "ferrule/text.hpp"

namespace {

/// Words and spaces between "<s>" and "</s>". Its file is gone when it returns.
ferrule::Tokenizer tiny_tokenizer() {
  const std::filesystem::path folder = testing::TempDir() + "text" + std::to_string(getpid());
  std::filesystem::create_directory(folder);
  std::ofstream(folder / "tokenizer.json") << R"({
    "added_tokens": [{"content": "<s>", "special": true}, {"content": "</s>", "special": true}],
    "pre_tokenizer": {"type": "WhitespaceSplit"},
    "post_processor": {"type": "BertProcessing", "cls": ["<s>", 0], "sep": ["</s>", 1]},
    "model": {"type": "WordLevel", "unk_token": "?",
              "vocab": {"<s>": 0, "</s>": 1, "?": 2, "a": 3, "b\u0000c": 4}}})";
  ferrule::Tokenizer tokenizer(folder);
  std::filesystem::remove_all(folder);
  return tokenizer;
}

std::string failure_of(ferrule_status* status) {
  std::string message = ferrule_status_message(status);
  ferrule_status_release(status);
  return message;
}

TEST(TextApi, TextMayHoldZeros) {
  using namespace std::string_literals;
  const ferrule::Tokenizer tokenizer = tiny_tokenizer();
  EXPECT_EQ(tokenizer.encode("a b\0c"s).ids, (std::vector{0, 3, 4, 1}));
  EXPECT_EQ(tokenizer.decode({0, 3, 4, 1}), "a b\0c"s);
  EXPECT_EQ(tokenizer.token(4), "b\0c"s);
  EXPECT_EQ(tokenizer.find("b\0c"s), 4);
}

TEST(TextApi, AnEmptyPairIsStillAPair) {
  const ferrule::Encoding encoding = tiny_tokenizer().encode("a", {.pair = std::string_view()});
  EXPECT_EQ(encoding.ids, (std::vector{0, 3, 1, 1}));
  EXPECT_EQ(encoding.type_ids, (std::vector{0, 0, 0, 1}));
}

TEST(TextApi, FieldsPastTheSizeOfAStructAreNotRead) {
  const ferrule::Tokenizer tokenizer = tiny_tokenizer();
  const ferrule_encode_options older{
      .struct_size = offsetof(ferrule_encode_options, omit_special_tokens),
      .omit_special_tokens = true};
  ferrule_value* ids = nullptr;
  ferrule::check(ferrule_tokenizer_encode(tokenizer.get(), {"a", 1}, &older, &ids, nullptr));
  EXPECT_EQ(ferrule::Value(ids).data<int32_t>().size(), 3U);
}

TEST(TextApi, NullArgumentsAreErrors) {
  const ferrule::Tokenizer tokenizer = tiny_tokenizer();
  ferrule_value* ids = nullptr;
  char* text = nullptr;
  const ferrule_chat chat{.struct_size = sizeof chat};
  EXPECT_EQ(failure_of(ferrule_tokenizer_encode(nullptr, {"a", 1}, nullptr, &ids, nullptr)),
            "the argument \"tokenizer\" is null");
  EXPECT_EQ(
      failure_of(ferrule_tokenizer_decode(tokenizer.get(), nullptr, 1, false, &text, nullptr)),
      "the argument \"ids\" is null");
  EXPECT_EQ(failure_of(ferrule_tokenizer_render_chat(tokenizer.get(), &chat, &text, nullptr)),
            "the argument \"messages\" is null");
}

}  // namespace
