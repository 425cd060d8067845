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
#include <forward_list>
#include <functional>
#include <initializer_list>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "ferrule/ferrule.h"

// The inline namespace gives these classes symbols that differ from those inside the library.
namespace ferrule {
inline namespace v1 {

class Error : public std::runtime_error {
 public:
  Error(ferrule_code code, const std::string& message) : std::runtime_error(message), code_(code) {}

  ferrule_code code() const noexcept { return code_; }

 private:
  ferrule_code code_;
};

namespace client {

template <auto release>
struct Releaser {
  template <typename T>
  void operator()(T* object) const noexcept {
    release(object);
  }
};

template <typename T, auto release>
using Owner = std::unique_ptr<T, Releaser<release>>;

}  // namespace client

/// Throws if a call of the C API failed, and releases the status.
inline void check(ferrule_status* status) {
  if (status != nullptr) {
    const client::Owner<ferrule_status, ferrule_status_release> owner(status);
    throw Error(ferrule_status_code(status), ferrule_status_message(status));
  }
}

namespace client {

/// Calls a function whose last argument receives a new object.
template <typename T, typename Function, typename... Args>
T* create(Function function, Args... args) {
  T* object = nullptr;
  check(function(args..., &object));
  return object;
}

inline std::string take_text(char* text) {
  const Owner<char, ferrule_text_release> owner(text);
  return text == nullptr ? "" : text;
}

template <typename T, auto release_function>
class Handle {
 public:
  /// Takes ownership of a handle from the C API.
  explicit Handle(T* handle) noexcept : handle_(handle) {}

  T* get() const noexcept { return handle_.get(); }
  [[nodiscard]] T* release() noexcept { return handle_.release(); }
  explicit operator bool() const noexcept { return handle_ != nullptr; }

 private:
  Owner<T, release_function> handle_;
};

template <typename Container, typename T>
concept Contiguous = (std::is_constructible_v<std::span<const T>, const Container&>);

/// A list argument: braces, or any contiguous container. Valid only during the call.
template <typename T>
class List : public std::span<const T> {
 public:
  List() = default;
  List(std::initializer_list<T> items) : std::span<const T>(items.begin(), items.size()) {}

  template <Contiguous<T> Container>
  List(const Container& items) : std::span<const T>(items) {}
};

}  // namespace client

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

// ---- Values -------------------------------------------------------------------------------------

/// The element type that a C++ type holds. Specialise it for complex or half-precision types.
template <typename T>
inline constexpr ferrule_element_type kElementType = FERRULE_UNDEFINED;
// clang-format off
template <> inline constexpr auto kElementType<float> = FERRULE_FLOAT32;
template <> inline constexpr auto kElementType<double> = FERRULE_FLOAT64;
template <> inline constexpr auto kElementType<bool> = FERRULE_BOOL;
template <> inline constexpr auto kElementType<int8_t> = FERRULE_INT8;
template <> inline constexpr auto kElementType<int16_t> = FERRULE_INT16;
template <> inline constexpr auto kElementType<int32_t> = FERRULE_INT32;
template <> inline constexpr auto kElementType<int64_t> = FERRULE_INT64;
template <> inline constexpr auto kElementType<uint8_t> = FERRULE_UINT8;
template <> inline constexpr auto kElementType<uint16_t> = FERRULE_UINT16;
template <> inline constexpr auto kElementType<uint32_t> = FERRULE_UINT32;
template <> inline constexpr auto kElementType<uint64_t> = FERRULE_UINT64;
template <> inline constexpr auto kElementType<ferrule_string> = FERRULE_STRING;
// clang-format on

template <typename T>
concept Element = (kElementType<T> != FERRULE_UNDEFINED);

inline std::string_view element_type_name(ferrule_element_type type) {
  const char* name = ferrule_element_type_name(type);
  return name == nullptr ? "undefined" : name;
}

inline size_t element_type_size(ferrule_element_type type) {
  return ferrule_element_type_size(type);
}

using ShapeArgument = client::List<int64_t>;

/// An input or output: a tensor, a sequence, a map, or an optional that holds nothing.
class Value : public client::Handle<ferrule_value, ferrule_value_release> {
 public:
  using Handle::Handle;

  /// No handle at all, as after a move. For an optional that holds nothing, see `none`.
  Value() noexcept : Handle(nullptr) {}

  /// A tensor that owns a copy of `data`, or with null holds zeros.
  static Value tensor(ferrule_element_type type, ShapeArgument shape, const void* data = nullptr) {
    return make(ferrule_tensor_create, type, shape.data(), shape.size(), data);
  }

  /// A tensor that owns a copy of `elements`, which must fill the shape exactly.
  template <Element T>
  static Value tensor(ShapeArgument shape, client::List<T> elements) {
    require_count(shape, elements.size());
    return tensor(kElementType<T>, shape, elements.data());
  }

  static Value strings(ShapeArgument shape, client::List<std::string> elements) {
    std::vector<ferrule_string> views;
    views.reserve(elements.size());
    for (const std::string& element : elements) {
      views.push_back({element.data(), element.size()});
    }
    return tensor<ferrule_string>(shape, views);
  }

  /// A tensor over the caller's memory, which must outlive the runs that use it.
  static Value wrap(ferrule_element_type type, ShapeArgument shape, void* data, size_t size) {
    return make(ferrule_tensor_wrap, type, shape.data(), shape.size(), data, size);
  }

  template <Element T>
  static Value wrap(ShapeArgument shape, std::span<T> elements) {
    return wrap(kElementType<T>, shape, elements.data(), elements.size_bytes());
  }

  /// Reads a serialised TensorProto. `name`, if given, receives the name stored with it.
  static Value from_proto(std::span<const std::byte> bytes, std::string* name = nullptr) {
    ferrule_value* handle = nullptr;
    char* stored_name = nullptr;
    check(ferrule_tensor_from_proto(bytes.data(), bytes.size(), &handle,
                                    name == nullptr ? nullptr : &stored_name));
    Value value(handle);
    if (name != nullptr) {
      *name = client::take_text(stored_name);
    }
    return value;
  }

  /// A sequence that shares the memory of `items`.
  static Value sequence(client::List<Value> items) {
    std::vector<const ferrule_value*> handles;
    handles.reserve(items.size());
    for (const Value& item : items) {
      handles.push_back(item.get());
    }
    return make(ferrule_sequence_create, handles.data(), handles.size());
  }

  static Value map(const Value& keys, const Value& values) {
    return make(ferrule_map_create, keys.get(), values.get());
  }

  static Value none() { return make(ferrule_none_create); }

  ferrule_kind kind() const { return ferrule_value_kind(get()); }
  bool is_tensor() const { return kind() == FERRULE_VALUE_TENSOR; }

  /// The items of a sequence, or the keys and the values of a map.
  size_t item_count() const { return ferrule_value_item_count(get()); }
  Value item(size_t index) const { return make(ferrule_value_item, get(), index); }

  ferrule_element_type element_type() const { return ferrule_tensor_element_type(get()); }
  size_t element_count() const { return ferrule_tensor_element_count(get()); }
  std::span<const int64_t> shape() const {
    return {ferrule_tensor_shape(get()), ferrule_tensor_rank(get())};
  }

  /// The provider whose device holds it. Empty if it is in the host's memory.
  std::string_view provider() const {
    const char* name = ferrule_tensor_provider(get());
    return name != nullptr ? name : "";
  }

  /// From a tensor of the same type and shape, wherever the two are.
  void copy_from(const Value& other) { check(ferrule_tensor_copy(get(), other.get())); }

  std::span<std::byte> bytes() { return memory(); }
  std::span<const std::byte> bytes() const { return memory(); }

  /// The elements, in row-major order. Throws unless they are of type `T`.
  template <Element T>
  std::span<T> data() {
    return elements<T>();
  }

  template <Element T>
  std::span<const T> data() const {
    return elements<T>();
  }

 private:
  template <typename Function, typename... Args>
  static Value make(Function function, Args... args) {
    return Value(client::create<ferrule_value>(function, args...));
  }

  static void require_count(ShapeArgument shape, size_t count) {
    // In floating point the product cannot wrap around, and is exact for what memory can hold.
    double expected = 1;
    std::string sizes;
    for (const int64_t size : shape) {
      expected *= static_cast<double>(size);
      sizes += (sizes.empty() ? "" : ",") + std::to_string(size);
    }
    if (expected != static_cast<double>(count)) {
      throw Error(FERRULE_INVALID_ARGUMENT,
                  std::to_string(count) + " elements do not fill the shape [" + sizes + "]");
    }
  }

  void* host_data() const {
    if (!provider().empty()) {
      throw Error(FERRULE_INVALID_ARGUMENT, "the tensor is on a device: copy it to the host first");
    }
    return ferrule_tensor_data(get());
  }

  std::span<std::byte> memory() const {
    return {static_cast<std::byte*>(host_data()),
            element_count() * element_type_size(element_type())};
  }

  template <Element T>
  std::span<T> elements() const {
    if (element_type() != kElementType<T>) {
      const std::string wanted(element_type_name(kElementType<T>));
      const std::string held(is_tensor() ? element_type_name(element_type()) : "no tensor");
      throw Error(FERRULE_INVALID_ARGUMENT,
                  "asked for " + wanted + " elements, but the value holds " + held);
    }
    return {static_cast<T*>(host_data()), element_count()};
  }
};

/// Values by name, laid out as a run takes them. It borrows the values, which must outlive it but
/// may be moved meanwhile.
class NamedValues {
 public:
  struct Entry {
    std::string_view name;
    const Value& value;
  };

  NamedValues() = default;
  NamedValues(std::initializer_list<Entry> entries) {
    for (const Entry& entry : entries) {
      add(entry.name, entry.value);
    }
  }

  NamedValues(NamedValues&&) = default;
  NamedValues& operator=(NamedValues&&) = default;

  void add(std::string_view name, const Value& value) {
    if (!value) {
      throw Error(FERRULE_INVALID_ARGUMENT, std::string(name).append(" was given no value"));
    }
    names_.push_back(texts_.emplace_front(name).c_str());
    values_.push_back(value.get());
  }

  size_t size() const { return values_.size(); }
  const char* const* names() const { return names_.data(); }
  const ferrule_value* const* handles() const { return values_.data(); }

 private:
  friend class Session;

  std::forward_list<std::string> texts_;  // Its nodes never move, so `names_` may point into it.
  std::vector<const char*> names_;
  std::vector<ferrule_value*> values_;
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
