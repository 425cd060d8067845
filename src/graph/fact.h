#pragma once

#include <optional>

#include "graph/datum.h"
#include "graph/dim.h"
#include "graph/element_type.h"
#include "graph/tensor.h"

namespace ferrule {

/// The type of a value, as far as it is known.
struct Type {
  /// For a sequence or a map, that of the values inside. Undefined only in a graph with problems.
  ElementType element = ElementType::kUndefined;
  /// Nothing while even the rank is unknown, and for anything but a tensor.
  std::optional<Dims> shape;
  /// For an optional, the kind of what it may hold.
  Kind kind = Kind::kTensor;
  bool is_optional = false;

  bool is_tensor() const { return kind == Kind::kTensor && !is_optional; }

  friend bool operator==(const Type&, const Type&) = default;
};

Type type_of(const Tensor& tensor);

/// All that is known about a value before it is computed.
struct Fact {
  /// The most elements that `contents` follows: enough for any shape or list of paddings.
  static constexpr size_t kMostContents = 64;

  Type type;
  /// The elements of a small tensor of integers or bools that follows from sizes alone.
  std::optional<Dims> contents;
  /// The data, if it is known.
  Tensor constant;

  /// The fact of a tensor whose data is known.
  static Fact of(Tensor tensor);

  /// The elements of a small tensor of integers or bools, from `contents` or from `constant`.
  std::optional<Dims> integers() const;
};

}  // namespace ferrule
