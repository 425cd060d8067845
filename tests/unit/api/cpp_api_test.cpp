// This program also links the inner layers, which have classes of the same names.
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <future>
#include <list>
#include <thread>

#include "ferrule/ferrule.hpp"

namespace {

using ferrule::Value;

/// A length-delimited protocol buffer field of under 128 bytes.
std::string field(int number, const std::string& content) {
  return std::string{static_cast<char>(number << 3 | 2), static_cast<char>(content.size())} +
         content;
}

/// y = Neg(x), in float32 and any shape. Its source and environment are gone when it returns.
ferrule::Session negation(const ferrule_env_options& options = {.threads = 1},
                          const std::string& node_name = "") {
  const std::string type = field(2, field(1, "\x08\x01"));
  const std::string node = field(1, "x") + field(2, "y") + field(3, node_name) + field(4, "Neg");
  const std::string graph =
      field(1, node) + field(11, field(1, "x") + type) + field(12, field(1, "y") + type);
  const std::string model = "\x08\x08" + field(7, graph) + field(8, "\x10\x11");
  return {ferrule::Environment(options),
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
  EXPECT_EQ(code_of([&] {
              ferrule::Session(ferrule::Environment(), ferrule::Source::from_path("absent.onnx"));
            }),
            FERRULE_NOT_FOUND);

  const ferrule::RunOptions options;
  options.set_cancelled(true);
  EXPECT_EQ(code_of([&] { negation().run({{"x", x}}, {"y"}, &options); }), FERRULE_CANCELLED);
}

/// Releases the input, the options and the session before the run has ended.
std::vector<float> negate_async(ferrule::Session session, const char* input,
                                bool cancelled = false) {
  const auto promise = std::make_shared<std::promise<std::vector<float>>>();
  {
    const ferrule::RunOptions options;
    options.set_cancelled(cancelled);
    const auto callback = [promise](const std::vector<Value>& outputs,
                                    const std::exception_ptr& error) {
      if (error) {
        promise->set_exception(error);
      } else {
        promise->set_value(copy_of(outputs[0].data<float>()));
      }
    };
    const ferrule::Session released = std::move(session);
    released.run_async({{input, Value::tensor<float>({2}, {1, -2})}}, callback, {}, &options);
  }
  return promise->get_future().get();
}

/// A later session's node is likely to lie where an earlier one's did.
TEST(CppApi, AProfileKeepsApartTheNodesOfSessionsThatHaveGone) {
  constexpr int kSessions = 50;
  const ferrule::Profile profile;
  ferrule::RunOptions options;
  options.set_profile(&profile);
  const auto name_of = [](int session) { return "<" + std::to_string(session) + ">"; };
  for (int session = 0; session < kSessions; ++session) {
    negation({.threads = 1}, name_of(session))
        .run({{"x", Value::tensor<float>({1}, {1})}}, {}, &options);
  }
  const std::string summary = profile.summary_json();
  for (int session = 0; session < kSessions; ++session) {
    EXPECT_NE(summary.find(name_of(session)), std::string::npos) << session;
  }
}

TEST(CppApi, AnAsynchronousRunOutlivesItsHandles) {
  for (const size_t threads : {1, 3}) {
    for (int round = 0; round < 20; ++round) {
      EXPECT_EQ(negate_async(negation({.threads = threads}), "x"), (std::vector<float>{-1, 2}));
    }
  }
  EXPECT_EQ(code_of([] { negate_async(negation(), "wrong"); }), FERRULE_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([] { negate_async(negation(), "x", true); }), FERRULE_CANCELLED);
}

TEST(CppApi, TheHostStartsAndJoinsEveryThread) {
  using Threads = std::list<std::thread>;
  Threads threads;
  ferrule_env_options options{
      .threads = 4,
      .start_thread = [](void* user, void (*entry)(void*), void* argument) -> void* {
        return &static_cast<Threads*>(user)->emplace_back(entry, argument);
      },
      .join_thread = [](void* /*user*/,
                        void* thread) { static_cast<std::thread*>(thread)->join(); },
      .user = &threads};
  negation(options);
  EXPECT_EQ(threads.size(), 3);
  EXPECT_TRUE(std::ranges::none_of(threads, &std::thread::joinable));

  options.join_thread = nullptr;
  EXPECT_EQ(code_of([&] { negation(options); }), FERRULE_INVALID_ARGUMENT);
}

TEST(CppApi, AnOptionThatIsNewerThanTheLibraryIsRefused) {
  struct {
    ferrule_env_options known{.struct_size = sizeof(ferrule_env_options) + sizeof(size_t)};
    size_t newer = 1;
  } options;
  ferrule_env* env = nullptr;
  EXPECT_EQ(code_of([&] { ferrule::check(ferrule_env_create(&options.known, &env)); }),
            FERRULE_INVALID_ARGUMENT);
  EXPECT_EQ(code_of([] { negation({.cpu_count = 1}); }), FERRULE_INVALID_ARGUMENT);
}

}  // namespace
