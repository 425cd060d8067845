/// Ferrule's C++ API: a header-only layer over ferrule.h, which documents each call in full.
///
///   const ferrule::Environment environment;
///   const ferrule::Session session(environment, ferrule::Source::from_path("model.onnx"));
///   const auto image = ferrule::Value::wrap<float>({1, 3, 224, 224}, pixels);
///   const std::vector<ferrule::Value> outputs = session.run({{"image", image}});
///   const std::span<const float> scores = outputs[0].data<float>();
///
/// Every class owns its handle and can be moved but not copied. A failure throws `ferrule::Error`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ferrule/detail/handle.hpp"
#include "ferrule/detail/value.hpp"
#include "ferrule/ferrule.h"

namespace ferrule {
inline namespace v1 {

inline std::string_view version() {
  return ferrule_version();
}

inline std::vector<std::string> provider_names() {
  std::vector<std::string> names;
  const std::string lines = client::take_text(client::create<char>(ferrule_provider_names));
  for (size_t begin = 0; begin < lines.size(); begin += names.back().size() + 1) {
    names.push_back(lines.substr(begin, lines.find('\n', begin) - begin));
  }
  return names;
}

inline std::string operators_json() {
  return client::take_text(client::create<char>(ferrule_describe_operators));
}

/// What sessions share: the thread pool, the logger, weights and scratch memory.
class Environment : public client::Handle<ferrule_env, ferrule_env_release> {
 public:
  using Handle::Handle;

  Environment() : Environment(ferrule_env_options{}) {}

  /// `Environment({.threads = 4})`. The field `struct_size` is filled in.
  explicit Environment(ferrule_env_options options) : Handle(create(options)) {}

  size_t threads() const { return ferrule_env_threads(get()); }
  size_t memory(ferrule_memory_counter counter) const { return ferrule_env_memory(get(), counter); }
  std::string_view instruction_set() const { return ferrule_env_instruction_set(get()); }

  void set_log_level(ferrule_log_level level) const { ferrule_env_set_log_level(get(), level); }
  void set_log_callback(ferrule_log_callback callback, void* user = nullptr) const {
    ferrule_env_set_log_callback(get(), callback, user);
  }

 private:
  static ferrule_env* create(ferrule_env_options options) {
    options.struct_size = sizeof options;
    return client::create<ferrule_env>(ferrule_env_create, &options);
  }
};

// ---- Models -------------------------------------------------------------------------------------

/// An ONNX file or its bytes, with its external data. Making one reads nothing.
class Source : public client::Handle<ferrule_source, ferrule_source_release> {
 public:
  using Handle::Handle;

  static Source from_path(const std::string& path) {
    return Source(client::create<ferrule_source>(ferrule_source_from_path, path.c_str()));
  }

  /// The bytes must outlive the source. Sessions do not refer to them.
  static Source from_memory(std::span<const std::byte> bytes) {
    return Source(
        client::create<ferrule_source>(ferrule_source_from_memory, bytes.data(), bytes.size()));
  }

  /// The bytes must outlive the source.
  void add_external_data(const std::string& location, std::span<const std::byte> bytes) {
    check(ferrule_source_add_external_data(get(), location.c_str(), bytes.data(), bytes.size()));
  }

  void set_data_folder(const std::string& folder) {
    check(ferrule_source_set_data_folder(get(), folder.c_str()));
  }

  void add_initializer(const std::string& name, const Value& tensor) {
    check(ferrule_source_add_initializer(get(), name.c_str(), tensor.get()));
  }

  /// These ask for a slice of the model.
  void add_input(const std::string& name) { check(ferrule_source_add_input(get(), name.c_str())); }
  void add_output(const std::string& name) {
    check(ferrule_source_add_output(get(), name.c_str()));
  }

  /// Describes the model, whether or not it can run.
  std::string inspect_json() const {
    return client::take_text(client::create<char>(ferrule_source_inspect, get()));
  }
};

// ---- Sessions -----------------------------------------------------------------------------------

/// Collects the time of each step of the runs that are given it.
class Profile : public client::Handle<ferrule_profile, ferrule_profile_release> {
 public:
  using Handle::Handle;

  Profile() : Handle(client::create<ferrule_profile>(ferrule_profile_create)) {}

  std::string summary_json() const {
    return client::take_text(client::create<char>(ferrule_profile_summary, get()));
  }

  std::string trace_json() const {
    return client::take_text(client::create<char>(ferrule_profile_trace, get()));
  }
};

class RunOptions : public client::Handle<ferrule_run_options, ferrule_run_options_release> {
 public:
  using Handle::Handle;

  RunOptions() : Handle(client::create<ferrule_run_options>(ferrule_run_options_create)) {}

  /// Any thread may call these two at any time.
  void set_timeout(double seconds) const { check(ferrule_run_options_set_timeout(get(), seconds)); }
  void set_cancelled(bool cancelled) const { ferrule_run_options_set_cancelled(get(), cancelled); }

  /// Records runs in `profile`, or with null nowhere.
  void set_profile(const Profile* profile) {
    ferrule_run_options_set_profile(get(), profile == nullptr ? nullptr : profile->get());
  }
};

class SessionOptions
    : public client::Handle<ferrule_session_options, ferrule_session_options_release> {
 public:
  using Handle::Handle;

  SessionOptions()
      : Handle(client::create<ferrule_session_options>(ferrule_session_options_create)) {}

  void set_threads(size_t threads) { check(ferrule_session_options_set_threads(get(), threads)); }
  void set_private_pool(bool is_private) {
    check(ferrule_session_options_set_private_pool(get(), is_private));
  }
  void set_branches(size_t most) { check(ferrule_session_options_set_branches(get(), most)); }
  void set_never_spin(bool never) { check(ferrule_session_options_set_never_spin(get(), never)); }
  void set_flush_denormals(bool flush) {
    check(ferrule_session_options_set_flush_denormals(get(), flush));
  }
  void set_fingerprinting(bool wanted) {
    check(ferrule_session_options_set_fingerprinting(get(), wanted));
  }

  /// Loads are cancelled and time out as runs with `options` do.
  void stop_with(const RunOptions& options) {
    check(ferrule_session_options_stop_with(get(), options.get()));
  }

  void set_seed(int64_t seed) { check(ferrule_session_options_set_seed(get(), seed)); }

  void set_optimization(ferrule_optimization level) {
    check(ferrule_session_options_set_optimization(get(), level));
  }

  void disable_rewrite(const std::string& name) {
    check(ferrule_session_options_disable_rewrite(get(), name.c_str()));
  }

  /// `add_provider("openvino", {{"device", "GPU"}, {"min_ops", "3"}})`
  void add_provider(const std::string& name,
                    client::List<std::pair<std::string, std::string>> options = {}) {
    check(ferrule_session_options_add_provider(get(), name.c_str()));
    for (const auto& [key, value] : options) {
      check(ferrule_session_options_set_provider_option(get(), key.c_str(), value.c_str()));
    }
  }

  void fix_dimension(const std::string& name, int64_t size) {
    check(ferrule_session_options_fix_dimension(get(), name.c_str(), size));
  }

  void fix_denotation(const std::string& denotation, int64_t size) {
    check(ferrule_session_options_fix_denotation(get(), denotation.c_str(), size));
  }
};

/// A model that is ready to run, on any number of threads at once.
class Session : public client::Handle<ferrule_session, ferrule_session_release> {
 public:
  using Handle::Handle;

  Session(const Environment& environment, const Source& source)
      : Session(environment, source, SessionOptions(nullptr)) {}

  Session(const Environment& environment, const Source& source, const SessionOptions& options)
      : Handle(client::create<ferrule_session>(ferrule_session_create, environment.get(),
                                               source.get(), options.get())) {}

  /// The pointers in a port are valid for as long as the session.
  std::vector<ferrule_port> ports(ferrule_port_role role) const {
    std::vector<ferrule_port> result;
    while (const ferrule_port* port = ferrule_session_port(get(), role, result.size())) {
      result.push_back(*port);
    }
    return result;
  }

  std::vector<ferrule_port> inputs() const { return ports(FERRULE_INPUTS); }
  std::vector<ferrule_port> outputs() const { return ports(FERRULE_OUTPUTS); }
  std::vector<ferrule_port> defaulted_inputs() const { return ports(FERRULE_DEFAULTED_INPUTS); }

  std::string_view metadata_json() const { return ferrule_session_metadata_json(get()); }

  std::string_view fingerprint() const { return ferrule_session_fingerprint(get()); }

  std::vector<std::string> providers() const {
    std::vector<std::string> names;
    while (const char* name = ferrule_session_provider(get(), names.size())) {
      names.emplace_back(name);
    }
    return names;
  }

  /// A tensor of zeros on the device of one of `providers`.
  Value create_tensor(const std::string& provider, ferrule_element_type type,
                      ShapeArgument shape) const {
    return Value(client::create<ferrule_value>(ferrule_session_create_tensor, get(),
                                               provider.c_str(), type, shape.data(), shape.size()));
  }

  /// Where each node runs and why. Only the shapes of `inputs` matter.
  std::string explain(ferrule_report_format format = FERRULE_REPORT_TEXT,
                      const NamedValues& inputs = {}) const {
    return client::take_text(client::create<char>(ferrule_session_explain, get(), format,
                                                  inputs.names(), inputs.handles(), inputs.size()));
  }

  /// Returns the named outputs, or with no names all of them, in the model's order.
  std::vector<Value> run(const NamedValues& inputs, client::List<std::string> output_names = {},
                         const RunOptions* options = nullptr) const {
    Results results(*this, output_names);
    run_raw(inputs, results.names, results.handles.data(), options);
    return results.take();
  }

  /// Receives the outputs, or else what `run` would have thrown. It must not throw.
  using Callback = std::function<void(std::vector<Value> outputs, std::exception_ptr error)>;

  /// As `run`, but on a thread of the pool, which then calls `callback`. Wrapped memory must stay
  /// until then.
  void run_async(const NamedValues& inputs, Callback callback,
                 client::List<std::string> output_names = {},
                 const RunOptions* options = nullptr) const {
    using Pending = std::pair<Results, Callback>;
    const auto finish = [](void* user, ferrule_status* status) noexcept {
      const std::unique_ptr<Pending> pending(static_cast<Pending*>(user));
      std::exception_ptr error;
      try {
        check(status);
      } catch (...) {
        error = std::current_exception();
      }
      pending->second(error ? std::vector<Value>() : pending->first.take(), error);
    };
    auto pending = std::make_unique<Pending>(Results(*this, output_names), std::move(callback));
    Results& results = pending->first;
    check(ferrule_session_run_async(get(), options == nullptr ? nullptr : options->get(),
                                    inputs.names(), inputs.handles(), inputs.size(),
                                    results.names.data(), results.handles.data(),
                                    results.names.size(), finish, pending.get()));
    [[maybe_unused]] const Pending* owned_by_the_run = pending.release();
  }

  /// Writes results into the caller's tensors, which have the results' types and shapes. With both
  /// lists made beforehand, a warm run allocates nothing. A `Value::none()` becomes the result,
  /// which stays on its device.
  void run_into(const NamedValues& inputs, const NamedValues& outputs,
                const RunOptions* options = nullptr) const {
    // The library writes only to null slots of the array, and `NamedValues` has none.
    run_raw(inputs, outputs.names_, const_cast<ferrule_value**>(outputs.values_.data()), options);
  }

 private:
  /// Room for the outputs of a run, made beforehand so that taking them cannot fail.
  struct Results {
    Results(const Session& session, client::List<std::string> wanted) {
      for (const std::string& name : wanted) {
        names.push_back(name.c_str());
      }
      if (names.empty()) {
        for (const ferrule_port& port : session.outputs()) {
          names.push_back(port.name);
        }
      }
      handles.resize(names.size());
      values.reserve(names.size());
    }

    std::vector<Value> take() {
      for (ferrule_value* handle : handles) {
        values.emplace_back(handle);
      }
      return std::move(values);
    }

    std::vector<const char*> names;
    std::vector<ferrule_value*> handles;
    std::vector<Value> values;
  };

  void run_raw(const NamedValues& inputs, std::span<const char* const> output_names,
               ferrule_value** outputs, const RunOptions* options) const {
    check(ferrule_session_run(get(), options == nullptr ? nullptr : options->get(), inputs.names(),
                              inputs.handles(), inputs.size(), output_names.data(), outputs,
                              output_names.size()));
  }
};

}  // namespace v1
}  // namespace ferrule
