// Times y = Relu(x), of four floats and into the caller's memory, through the C APIs of Ferrule and
// of ONNX Runtime. Each round prints the two times of one call, in seconds.
//
//   call_cost MODEL LIBONNXRUNTIME ROUNDS

#include <dlfcn.h>

#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <stdexcept>

#include "ferrule/ferrule.hpp"

namespace {

using Numbers = std::array<float, 4>;

constexpr int64_t kLength = 4;
constexpr Numbers kInput = {-1, 2, -3, 4};
constexpr Numbers kExpected = {0, 2, 0, 4};
constexpr const char* kInputName = "x";
constexpr const char* kOutputName = "y";

/// Its Python package has the library but not the header. These are places in `OrtApi`, a table of
/// functions that only ever grows at the end.
class OnnxRuntime {
 public:
  OnnxRuntime(const char* library, const char* model, Numbers& x, Numbers& y) {
    struct Base {
      void* const* (*get_api)(uint32_t version);
    };
    void* handle = dlopen(library, RTLD_NOW);
    void* entry = handle != nullptr ? dlsym(handle, "OrtGetApiBase") : nullptr;
    if (entry == nullptr) {
      throw std::runtime_error(dlerror());
    }
    table_ = reinterpret_cast<const Base* (*)()>(entry)()->get_api(1);

    constexpr int kErrorsOnly = 3;
    void* environment = nullptr;
    void* options = nullptr;
    void* memory = nullptr;
    call(kCreateEnv, kErrorsOnly, "call_cost", &environment);
    call(kCreateSessionOptions, &options);
    call(kCreateSession, environment, model, options, &session_);
    call(kCreateCpuMemoryInfo, 0, 0, &memory);
    for (const auto& [numbers, value] : {std::pair(&x, &input_), std::pair(&y, &output_)}) {
      call(kCreateTensorWithData, memory, numbers->data(), sizeof(Numbers), &kLength, size_t{1},
           int{FERRULE_FLOAT32}, value);
    }
  }

  void run() {
    call(kRun, session_, nullptr, &kInputName, &input_, size_t{1}, &kOutputName, size_t{1},
         &output_);
  }

 private:
  enum Function {
    kCreateEnv = 3,
    kCreateSession = 7,
    kRun = 9,
    kCreateSessionOptions = 10,
    kCreateTensorWithData = 49,
    kCreateCpuMemoryInfo = 69
  };

  template <typename... Args>
  void call(Function function, Args... args) const {
    if (reinterpret_cast<void* (*)(Args...)>(table_[function])(args...) != nullptr) {
      throw std::runtime_error("ONNX Runtime failed in function " + std::to_string(function));
    }
  }

  void* const* table_;
  void* session_ = nullptr;
  void* input_ = nullptr;
  void* output_ = nullptr;
};

template <typename Run>
double seconds_per_call(const Run& run, Numbers& y) {
  constexpr int kCalls = 100'000;
  y.fill(-1);
  const auto start = std::chrono::steady_clock::now();
  for (int call = 0; call < kCalls; ++call) {
    run();
  }
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  if (y != kExpected) {
    throw std::runtime_error("a result is wrong");
  }
  return time.count() / kCalls;
}

void time_in_turns(const char* model, const char* library, long rounds) {
  Numbers x = kInput;
  Numbers y{};
  OnnxRuntime peer(library, model, x, y);
  const ferrule::Session session(ferrule::Environment(), ferrule::Source::from_path(model));
  const auto input = ferrule::Value::wrap<float>({kLength}, x);
  const auto output = ferrule::Value::wrap<float>({kLength}, y);
  const ferrule::NamedValues inputs = {{kInputName, input}};
  ferrule::NamedValues outputs = {{kOutputName, output}};
  for (long round = 0; round < rounds; ++round) {
    const double own = seconds_per_call([&] { session.run_into(inputs, outputs); }, y);
    std::printf("[%g, %g]\n", own, seconds_per_call([&] { peer.run(); }, y));
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fputs("usage: call_cost MODEL LIBONNXRUNTIME ROUNDS\n", stderr);
    return 2;
  }
  try {
    time_in_turns(argv[1], argv[2], std::strtol(argv[3], nullptr, 10));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "call_cost: %s\n", error.what());
    return 1;
  }
}
