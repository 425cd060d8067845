// unload LIBRARY MODEL PROVIDER [KEY VALUE]
//
// Loads Ferrule, runs a model and unloads it, 100 times. After each cycle it prints whether the
// library is still mapped, and the process's threads, descriptors, address space and heap.

#include <dlfcn.h>
#include <malloc.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>

#include "ferrule/ferrule.h"

/// A function of the library, by its name.
#define FUNCTION(name) reinterpret_cast<decltype(&(name))>(dlsym(library, #name))

namespace {

void cycle(int count, char** arguments) {
  void* library = dlopen(arguments[1], RTLD_NOW);
  if (library == nullptr) {
    std::fprintf(stderr, "%s\n", dlerror());
    std::abort();
  }
  const auto check = [&](const ferrule_status* status) {
    if (status != nullptr) {
      std::fprintf(stderr, "%s\n", FUNCTION(ferrule_status_message)(status));
      std::abort();
    }
  };
  const ferrule_env_options settings{.struct_size = sizeof(settings), .threads = 3};
  ferrule_env* env = nullptr;
  ferrule_source* source = nullptr;
  ferrule_session_options* options = nullptr;
  ferrule_session* session = nullptr;
  ferrule_value* input = nullptr;
  ferrule_value* output = nullptr;
  check(FUNCTION(ferrule_env_create)(&settings, &env));
  check(FUNCTION(ferrule_source_from_path)(arguments[2], &source));
  check(FUNCTION(ferrule_session_options_create)(&options));
  check(FUNCTION(ferrule_session_options_add_provider)(options, arguments[3]));
  const auto set_option = FUNCTION(ferrule_session_options_set_provider_option);
  check(set_option(options, "strict", "1"));
  if (count == 6) {
    check(set_option(options, arguments[4], arguments[5]));
  }
  check(FUNCTION(ferrule_session_create)(env, source, options, &session));
  const int64_t length = 40'000;
  check(FUNCTION(ferrule_tensor_create)(FERRULE_FLOAT32, &length, 1, nullptr, &input));
  const char* input_name = "x";
  const char* output_name = "y";
  check(FUNCTION(ferrule_session_run)(session, nullptr, &input_name, &input, 1, &output_name,
                                      &output, 1));
  FUNCTION(ferrule_env_release)(env);
  FUNCTION(ferrule_source_release)(source);
  FUNCTION(ferrule_session_options_release)(options);
  FUNCTION(ferrule_session_release)(session);
  FUNCTION(ferrule_value_release)(input);
  FUNCTION(ferrule_value_release)(output);
  dlclose(library);
}

long entries(const char* folder) {
  std::error_code error;
  return std::distance(std::filesystem::directory_iterator(folder, error), {});
}

void print_state() {
  std::ifstream maps("/proc/self/maps");
  int mapped = 0;
  size_t address_space = 0;
  for (std::string line; std::getline(maps, line);) {
    mapped += line.find("/libferrule.so") != std::string::npos ? 1 : 0;
    char* end = nullptr;
    address_space -= std::strtoull(line.c_str(), &end, 16);
    address_space += std::strtoull(end + 1, nullptr, 16);
  }
  std::printf("%d %ld %ld %zu %zu\n", mapped, entries("/proc/self/task"), entries("/proc/self/fd"),
              address_space, mallinfo2().uordblks);
}

}  // namespace

int main(int count, char** arguments) {
  print_state();
  for (int turn = 0; turn < 100; ++turn) {
    cycle(count, arguments);
    print_state();
  }
}
