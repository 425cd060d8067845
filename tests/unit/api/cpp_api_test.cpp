// This program also links the inner layers, which have classes of the same names.
#include <gtest/gtest.h>

#include <array>

#include "ferrule/ferrule.hpp"

namespace {

using ferrule::Value;

/// A length-delimited protocol buffer field of under 128 bytes.
std::string field(int number, const std::string& content) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(content.size())} +
         content;
}

/// y = Neg(x), in float32 and any shape. Its source and environment are gone when it returns.
ferrule::Session negation() {
  const std::string type = field(2, field(1, "\x08\x01"));
  const std::string graph = field(1, field(1, "x") + field(2, "y") + field(4, "Neg")) +
                            field(11, field(1, "x") + type) + field(12, field(1, "y") + type);
  const std::string model = "\x08\x08" + field(7, graph) + field(8, "\x10\x11");
  return {ferrule::Environment({.threads = 1}),
          ferrule::Source::from_memory(std::as_bytes(std::span(model)))};
}

template <typename T>
std::vector<T> copy_of(std::span<const T> items) {
  return {items.begin(), items.end()};
}

template <typename Work>
ferrule_code code_of(const Work& work) {
  try {
    work();
  } catch (const ferrule::Error& error) {
    return error.code();
  }
  return FERRULE_OK;
}

TEST(CppApi, RunReturnsEveryOutput) {
  const auto outputs = negation().run({{"x", Value::tensor<float>({2, 1}, {1, -2})}});
  ASSERT_EQ(outputs.size(), 1U);
  EXPECT_EQ(copy_of(outputs[0].shape()), (std::vector<int64_t>{2, 1}));
  EXPECT_EQ(copy_of(outputs[0].data<float>()), (std::vector<float>{-1, 2}));
}

TEST(CppApi, RunIntoWritesToTheCallersMemoryEachTime) {
  const ferrule::Session session = negation();
  std::array<float, 2> source{};
  std::array<float, 2> target{};
  const Value x = Value::wrap<float>({2}, source);
  const Value y = Value::wrap<float>({2}, target);
  const ferrule::NamedValues inputs = {{"x", x}};
  const ferrule::NamedValues outputs = {{"y", y}};
  for (const float value : {3.0f, 4.0f}) {
    source = {value, 1};
    session.run_into(inputs, outputs);
    EXPECT_EQ(target, (std::array<float, 2>{-value, -1}));
  }
}

TEST(CppApi, FailuresAreExceptionsWithTheirCodes) {
  const Value x = Value::tensor<float>({}, {1});
  EXPECT_EQ(code_of([&] { x.data<int32_t>(); }), FERRULE_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([&] { Value::tensor<float>({3}, {1, 2}); }), FERRULE_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([&] { negation().run({{"z", x}}); }), FERRULE_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([&] { ferrule::SessionOptions().add_provider("absent"); }), FERRULE_NOT_FOUND);

  const ferrule::RunOptions options;
  options.set_cancelled(true);
  EXPECT_EQ(code_of([&] { negation().run({{"x", x}}, {"y"}, &options); }), FERRULE_CANCELLED);
}

}  // namespace
