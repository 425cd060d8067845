#include "api/environment.h"

#include "api/boundary.h"
#include "api/sized_struct.h"
#include "diagnose/describe.h"
#include "kernels/kernels.h"
#include "runtime/providers.h"

using namespace ferrule;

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
    result = new ferrule_env{std::make_shared<Environment>(known.threads),
                             std::string(kernels::active_kernels().name)};
  });
}

void ferrule_env_release(ferrule_env* env) {
  delete env;
}

size_t ferrule_env_threads(const ferrule_env* env) {
  return env->environment->pool.threads();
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
