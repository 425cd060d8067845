#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "graph/fact.h"
#include "graph/tensor.h"

namespace ferrule {

struct Attribute {
  using Data = std::variant<int64_t, float, std::string, Tensor, Type, std::vector<int64_t>,
                            std::vector<float>, std::vector<std::string>>;

  std::string name;
  Data data;
  mutable bool was_read = false;
};

/// A node's attributes, graphs aside.
///
/// Each getter throws if the attribute has another type, or is missing and there is no fallback.
/// It also marks the attribute as read. A node is refused if its operator leaves one unread, so
/// nothing that a model asks for is ever silently ignored.
class Attributes {
 public:
  Attributes();
  Attributes(std::initializer_list<Attribute> attributes);
  Attributes(const Attributes& other);
  Attributes(Attributes&& other) noexcept;
  Attributes& operator=(Attributes other) noexcept;
  ~Attributes();

  bool has(std::string_view name) const;

  int64_t integer(std::string_view name) const;
  int64_t integer(std::string_view name, int64_t fallback) const;
  bool flag(std::string_view name, bool fallback = false) const;
  float real(std::string_view name) const;
  float real(std::string_view name, float fallback) const;
  const std::string& string(std::string_view name) const;
  std::string string(std::string_view name, std::string_view fallback) const;
  const Tensor& tensor(std::string_view name) const;
  const Type& type(std::string_view name) const;

  /// A list that is missing is empty.
  std::span<const int64_t> integers(std::string_view name) const;
  std::span<const float> reals(std::string_view name) const;
  std::span<const std::string> strings(std::string_view name) const;

  /// The position of a string among `options`, as an enumerator. The first is the default.
  template <typename Enum>
  Enum choice(std::string_view name, std::initializer_list<std::string_view> options) const {
    return static_cast<Enum>(choice_index(name, options));
  }

  /// Accepts attributes that cannot change a result.
  void ignore(std::initializer_list<std::string_view> names) const;

  /// The attribute of whatever type, or null.
  const Attribute* find(std::string_view name) const;

  const std::vector<Attribute>& all() const { return attributes_; }

  /// A copy for another node, whose operator then answers for all of them.
  Attributes passed_on() const;

  void set(std::string_view name, Attribute::Data data);
  void erase(std::string_view name);

  friend bool operator==(const Attributes& a, const Attributes& b);

 private:
  size_t choice_index(std::string_view name, std::initializer_list<std::string_view> options) const;

  std::vector<Attribute> attributes_;
};

}  // namespace ferrule
