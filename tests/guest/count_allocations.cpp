// count_allocations MODEL INPUT.pb...
//
// Runs the model on one thread, three times, into the same tensors, and prints how often each run
// asked for memory. It stands in for the C library's functions, through which all requests go.

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <fstream>
#include <iterator>

#include "ferrule/ferrule.hpp"

namespace {

std::atomic<int> requests = 0;

ferrule::Value read_tensor(const char* path, std::string& name) {
  std::ifstream file(path, std::ios::binary);
  const std::string bytes{std::istreambuf_iterator<char>(file), {}};
  return ferrule::Value::from_proto(std::as_bytes(std::span(bytes)), &name);
}

void count(const char* model, std::span<char*> files) {
  const ferrule::Environment environment({.threads = 1});
  const auto load = [&] {
    return ferrule::Session(environment, ferrule::Source::from_path(model));
  };
  std::vector<ferrule::Value> tensors;
  ferrule::NamedValues inputs;
  for (const char* file : files) {
    std::string name;
    tensors.push_back(read_tensor(file, name));
    inputs.add(name, tensors.back());
  }
  const std::vector<ferrule::Value> expected = load().run(inputs);

  const ferrule::Session session = load();
  ferrule::NamedValues outputs;
  auto result = ferrule::Value::tensor(expected[0].element_type(), expected[0].shape());
  outputs.add(session.outputs()[0].name, result);
  ferrule::RunOptions options;
  options.set_timeout(600);
  for (int run = 0; run < 3; ++run) {
    std::ranges::fill(result.bytes(), std::byte());
    requests = 0;
    session.run_into(inputs, outputs, &options);
    const int made = requests;
    std::printf("%d %s\n", made,
                std::ranges::equal(result.bytes(), expected[0].bytes()) ? "same" : "differs");
  }
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// NOLINTBEGIN(readability-identifier-naming)
void* __libc_malloc(size_t);
void* __libc_calloc(size_t, size_t);
void* __libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);
// NOLINTEND(readability-identifier-naming)

void* malloc(size_t bytes) noexcept {
  ++requests;
  return __libc_malloc(bytes);
}

void* calloc(size_t items, size_t bytes) noexcept {
  ++requests;
  return __libc_calloc(items, bytes);
}

void* realloc(void* block, size_t bytes) noexcept {
  ++requests;
  return __libc_realloc(block, bytes);
}

void* aligned_alloc(size_t alignment, size_t bytes) noexcept {
  ++requests;
  return __libc_memalign(alignment, bytes);
}

int posix_memalign(void** block, size_t alignment, size_t bytes) noexcept {
  *block = aligned_alloc(alignment, bytes);
  return *block != nullptr ? 0 : ENOMEM;
}

void* mmap(void* at, size_t bytes, int protection, int flags, int file, off_t offset) noexcept {
  ++requests;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<void*>(syscall(SYS_mmap, at, bytes, protection, flags, file, offset));
}
}
#pragma GCC visibility pop

int main(int argc, char** argv) {
  try {
    count(argv[1], {argv + 2, argv + argc});
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
