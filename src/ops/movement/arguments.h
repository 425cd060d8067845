#pragma once

// Reads the inputs that say what to move: sizes, axes and indices.

#include <cstdint>
#include <optional>
#include <span>

#include "ops/infer_context.h"

namespace ferrule {

/// The integers of an input that the operator lists in `sizes_from`, or nothing while unknown.
std::optional<Dims> integers_if_known(const InferContext& node, size_t index);

/// The integers of a list of sizes, with fresh symbols if only its length is known.
Dims sizes_or_symbols(const InferContext& node, size_t index);

/// Resolves axes that may count from the end, and checks that none comes twice.
Shape distinct_axes(std::span<const int64_t> axes, size_t rank);

/// 0, 1 and so on.
Shape first_axes(size_t count);

/// The input's shape, if its elements are being followed (see `Fact::contents`).
std::optional<Shape> shape_of_contents(const InferContext& node, size_t index);

[[noreturn]] void fail_index(int64_t index, int64_t length);

/// Resolves an index that may count from the end. Throws if it is out of range.
inline int64_t resolve_index(int64_t index, int64_t length) {
  const int64_t resolved = index < 0 ? index + length : index;
  if (static_cast<uint64_t>(resolved) >= static_cast<uint64_t>(length)) [[unlikely]] {
    fail_index(index, length);
  }
  return resolved;
}

/// The elements of an int32 or int64 tensor. A branch that always goes one way costs less than
/// compiling every kernel twice.
class Indices {
 public:
  explicit Indices(const Tensor& tensor)
      : is_narrow_(tensor.element() == ElementType::kInt32),
        data_(is_narrow_ ? tensor.raw<void>() : tensor.data<int64_t>()) {}

  int64_t operator[](int64_t position) const {
    return is_narrow_ ? static_cast<const int32_t*>(data_)[position]
                      : static_cast<const int64_t*>(data_)[position];
  }

 private:
  bool is_narrow_;
  const void* data_;
};

}  // namespace ferrule
