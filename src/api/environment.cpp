#include "api/environment.h"

#include "api/boundary.h"
#include "api/sized_struct.h"
#include "diagnose/describe.h"
#include "kernels/kernels.h"
#include "runtime/providers.h"

using namespace ferrule;

namespace {

EnvironmentOptions environment_options(const ferrule_env_options& given) {
  constexpr size_t kMost = ThreadPool::kMostThreads;
  require(given.threads <= kMost, "{} threads were asked for, but the limit is {}", given.threads,
          kMost);
  const std::span<const int> cpus = required_array(given.cpus, given.cpu_count, "cpus");
  require(given.cpus == nullptr || given.cpu_count > 0, "cpus is given, but cpu_count is 0");
  return {.pool = {.threads = static_cast<int>(given.threads),
                   .spin = given.never_spin == 0,
                   .cpus = {cpus.begin(), cpus.end()},
                   .factory = {given.start_thread, given.join_thread, given.user}},
          .flush_denormals = given.flush_denormals != 0,
          .memory_limit = given.memory_limit,
          .interrupted = given.interrupted,
          .user = given.user};
}

}  // namespace

const char* ferrule_version() {
  return FERRULE_VERSION;
}

ferrule_status* ferrule_provider_names(char** names) {
  return guarded([&] {
    char*& result = required(names, "names");
    std::string lines;
    for (const std::string& name : provider_names()) {
      lines += name + "\n";
    }
    result = give_text(lines);
  });
}

ferrule_status* ferrule_describe_operators(char** json) {
  return guarded([&] {
    char*& result = required(json, "json");
    result = give_text(describe_operators());
  });
}

ferrule_status* ferrule_env_create(const ferrule_env_options* options, ferrule_env** env) {
  return guarded([&] {
    ferrule_env*& result = required(env, "env");
    const auto known = read_sized_struct(options, "ferrule_env_options");
    result = new ferrule_env{std::make_shared<Environment>(environment_options(known)),
                             std::string(kernels::active_kernels().name)};
  });
}

void ferrule_env_release(ferrule_env* env) {
  delete env;
}

size_t ferrule_env_threads(const ferrule_env* env) {
  return env->environment->pool.threads();
}

size_t ferrule_env_memory(const ferrule_env* env, ferrule_memory_counter counter) {
  const MemoryAccount& account = *env->environment->memory;
  if (static_cast<size_t>(counter) < FERRULE_MEMORY_PEAK) {
    return account.bytes(static_cast<MemoryUse>(counter));
  }
  return counter == FERRULE_MEMORY_PEAK ? account.peak() : 0;
}

const char* ferrule_env_instruction_set(const ferrule_env* env) {
  return env->instruction_set.c_str();
}

void ferrule_env_set_log_level(ferrule_env* env, ferrule_log_level level) {
  env->environment->logger->set_level(static_cast<LogLevel>(level));
}

void ferrule_env_set_log_callback(ferrule_env* env, ferrule_log_callback callback, void* user) {
  Logger::Sink sink;
  if (callback != nullptr) {
    sink = [callback, user](LogLevel level, const std::string& message) {
      callback(user, static_cast<ferrule_log_level>(level), message.c_str());
    };
  }
  env->environment->logger->set_sink(std::move(sink));
}
