#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "plan/planner.h"

namespace ferrule::gpu {

class Lowering;

/// Declines the node. Users read the reason, and equal ones are grouped, so it names no node.
[[noreturn]] void decline(std::string_view reason);

inline void decline_unless(bool condition, std::string_view reason) {
  if (!condition) {
    decline(reason);
  }
}

/// A node's attributes. One that is never asked for has the node declined.
class Attributes {
 public:
  explicit Attributes(const HostNode& node) : node_(node) {}

  int64_t integer(std::string_view name, int64_t fallback = 0) const;
  bool flag(std::string_view name, bool fallback = false) const;
  float real(std::string_view name, float fallback) const;
  std::string_view string(std::string_view name) const;
  std::vector<int64_t> integers(std::string_view name) const;
  const HostValue* tensor(std::string_view name) const;

  /// The position of a string among `options`, as an enumerator. The first is the default.
  template <typename Enum>
  Enum choice(std::string_view name, std::initializer_list<std::string_view> options) const {
    return static_cast<Enum>(position_among(name, options));
  }

  /// Accepts attributes that the shapes or the types have taken care of.
  void ignore(std::initializer_list<std::string_view> names) const;

  void require_all_read() const;

 private:
  const ferrule_attribute* find(std::string_view name) const;
  size_t position_among(std::string_view name,
                        std::initializer_list<std::string_view> options) const;

  const HostNode& node_;
  mutable std::vector<const ferrule_attribute*> read_;
};

/// The elements of a weight or of an input that sizes depend on, once the partition is bound.
template <typename T>
using Late = std::function<std::vector<T>(const Binding&)>;

/// A node that is being turned into operands.
class Node {
 public:
  Node(Lowering& lowering, const HostNode& node);

  Planner& planner() const;
  const Attributes& attributes() const { return attributes_; }

  size_t input_count() const { return node_.input_count; }
  bool has_input(size_t position) const;
  Operand input(size_t position) const;
  std::optional<Operand> optional_input(size_t position) const;

  /// Empty for an input that is left out. `T` is int64_t or double.
  template <typename T>
  Late<T> late(size_t position) const;

  /// The elements of an input, if they are known now.
  template <typename T>
  std::optional<std::vector<T>> constant(size_t position) const {
    try {
      return late<T>(position)(Binding());
    } catch (const Binding::NotYet&) {
      return std::nullopt;
    }
  }

  size_t output_count() const { return node_.output_count; }
  bool has_output(size_t position) const;
  Element element(size_t output = 0) const;
  Shape shape(size_t output = 0) const;

  /// Does nothing for an output that is left out.
  void set_output(const Operand& operand, size_t position = 0) const;

  /// Memory for a kernel to store an output in directly: the partition's own, if that will do.
  Operand stored_output(size_t position = 0) const;

  /// A formula for the first output.
  void derive(std::vector<Operand> sources, Operand::Formula formula,
              Recipe::Alignment alignment = Recipe::kNone) const;

  /// As `derive`, for a formula that is cheap.
  void view(std::vector<Operand> sources, Operand::Formula formula,
            Recipe::Alignment alignment = Recipe::kNone) const;

  Fault fault(std::string_view message) const;

 private:
  Lowering& lowering_;
  const HostNode& node_;
  Attributes attributes_;
};

/// The host has checked that it is in range.
inline int resolve_axis(int64_t axis, int rank) {
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

/// A tensor of one element, repeated to any shape. It is a parameter of the kernels that read it.
Operand repeated(Planner& planner, const HostValue& value, Shape shape);

/// The input, which must be of a float type.
Operand float_input(const Node& node, size_t position);

/// A size that shapes a kernel's code, and so must be known when that is written.
int64_t fixed_size(const Size& size, std::string_view what);

/// Those that are there.
std::vector<Operand> given(std::initializer_list<std::optional<Operand>> operands);

}  // namespace ferrule::gpu
