/// A part of ferrule.hpp: the inputs and outputs of a run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/detail/handle.hpp"

namespace ferrule {
inline namespace v1 {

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

}  // namespace v1
}  // namespace ferrule
