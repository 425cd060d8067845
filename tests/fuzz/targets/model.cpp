// Reads a model, loads it on both built-in providers, and runs it.
#include <algorithm>
#include <cstring>
#include <string>

#include "ferrule/ferrule.hpp"
#include "mutator/model_mutator.h"
#include "support/deadline.h"
#include "support/target.h"

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
/// Weak, since the program that only replays has no libFuzzer.
[[gnu::weak]] size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);
size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size, const uint8_t* second,
                                 size_t second_size, uint8_t* data, size_t room, unsigned seed);
}
// NOLINTEND(readability-identifier-naming)

namespace ferrule::fuzz {
namespace {

const Environment& environment() {
  static const Environment quiet = [] {
    Environment made({.threads = 1});
    made.set_log_level(FERRULE_LOG_OFF);
    return made;
  }();
  return quiet;
}

/// Zeros, for an input that has no default.
Value sample_for(const ferrule_port& port) {
  std::vector<int64_t> shape(port.shape, port.shape + std::max<int64_t>(port.rank, 0));
  std::replace(shape.begin(), shape.end(), int64_t{-1}, int64_t{2});
  Value tensor = Value::tensor(port.element_type, shape);
  if (port.kind == FERRULE_VALUE_SEQUENCE) {
    return Value::sequence(std::span(&tensor, 1));
  }
  if (port.kind == FERRULE_VALUE_MAP) {
    const bool by_name = std::strstr(port.type, "map(string") != nullptr;
    return Value::map(Value::tensor(by_name ? FERRULE_STRING : FERRULE_INT64, {1}),
                      Value::tensor(port.element_type, {1}));
  }
  return tensor;
}

/// Reads the whole of a result, so that a sanitizer sees whether it is all there.
void read_through(const Value& value) {
  static std::string copy;
  for (size_t index = 0; index < value.item_count(); ++index) {
    read_through(value.item(index));
  }
  if (value.element_type() == FERRULE_STRING) {
    for (const ferrule_string& element : value.data<ferrule_string>()) {
      copy.assign(element.data, element.size);
    }
  } else if (value.element_count() > 0) {
    copy.assign(reinterpret_cast<const char*>(value.bytes().data()), value.bytes().size());
  }
}

void load_and_run(const Source& source, const char* provider) {
  const RunOptions run_options;
  const Deadline deadline([&] { run_options.set_cancelled(true); });
  SessionOptions options;
  options.add_provider(provider);
  options.set_seed(0);
  const Session session(environment(), source, options);

  std::vector<Value> samples;
  NamedValues inputs;
  for (const ferrule_port& port : session.inputs()) {
    inputs.add(port.name, samples.emplace_back(sample_for(port)));
  }
  for (const Value& result : session.run(inputs, {}, &run_options)) {
    read_through(result);
  }
}

/// Whether `work` succeeded. If not, the error must be one of Ferrule's own, which name a cause.
template <typename Work>
bool attempt(const Work& work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    // An exception of the standard library arrives with this code, and names no node.
    expect(error.code() != FERRULE_FAILED || std::strstr(error.what(), "node ") != nullptr,
           error.what());
    return false;
  }
}

std::string_view as_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

void scramble(std::string& bytes) {
  const size_t size = bytes.size();
  bytes.resize(size + 16);
  bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
}

}  // namespace
}  // namespace ferrule::fuzz

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace ferrule::fuzz;
  const auto source = ferrule::Source::from_memory(std::as_bytes(std::span(data, size)));
  attempt([&] { load_and_run(source, "reference"); });
  if (!attempt([&] { load_and_run(source, "cpu"); }) && size % 8 == 0) {
    // A description repeats most of the work of a load, so only some refused models get one.
    const Deadline deadline;
    attempt([&] { source.inspect_json(); });
  }
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  using namespace ferrule::fuzz;
  const std::string mutant = mutate_model(as_text(data, size), seed, scramble);
  if (seed % 32 == 0 || mutant.size() > room || mutant == as_text(data, size)) {
    return LLVMFuzzerMutate(data, size, room);
  }
  return mutant.copy(reinterpret_cast<char*>(data), room);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t* first, size_t first_size, const uint8_t* second,
                                 size_t second_size, uint8_t* data, size_t room, unsigned seed) {
  using namespace ferrule::fuzz;
  // libFuzzer would cross half of the time, and the models would only grow.
  if (seed % 8 != 0) {
    return 0;
  }
  const std::string chain =
      chain_models(as_text(first, first_size), as_text(second, second_size), seed);
  return chain.size() > room ? 0 : chain.copy(reinterpret_cast<char*>(data), room);
}
