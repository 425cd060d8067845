#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/element_type.h"
#include "graph/shape.h"

namespace ferrule {

class Buffer;

/// Dense, row-major elements in a device's buffer. Copies share the memory, and `const` protects
/// the handle rather than the elements.
class Tensor {
 public:
  /// No tensor at all, which tests as false.
  Tensor() = default;

  /// Allocates on the host. Numbers are uninitialised, and strings empty.
  Tensor(ElementType element, Shape shape);

  /// The elements at `offset` bytes into a buffer.
  Tensor(ElementType element, Shape shape, std::shared_ptr<Buffer> buffer, size_t offset = 0);

  /// A view of host memory that someone else keeps alive.
  static Tensor borrow(ElementType element, Shape shape, void* data);

  /// A tensor that holds a copy of the values.
  template <typename T>
  static Tensor of(std::span<const T> values, const Shape& shape) {
    return borrow(kElementTypeOf<T>, shape, const_cast<T*>(values.data())).clone();
  }
  template <typename T>
  static Tensor list(std::span<const T> values) {
    return of(values, {static_cast<int64_t>(values.size())});
  }
  template <typename T>
  static Tensor scalar(T value) {
    return of<T>({&value, 1}, {});
  }
  static Tensor of_strings(std::span<const std::string> strings, const Shape& shape);

  explicit operator bool() const { return element_ != ElementType::kUndefined; }

  ElementType element() const { return element_; }
  const Shape& shape() const { return shape_; }
  size_t rank() const { return shape_.size(); }
  int64_t size() const { return size_; }
  size_t bytes() const { return size_ * element_size(element_); }

  /// The size of an axis, which may count from the end.
  int64_t dimension(int64_t axis) const { return shape_[resolve_axis(axis, rank())]; }

  /// Null for a borrowed tensor.
  const std::shared_ptr<Buffer>& buffer() const { return buffer_; }
  size_t offset() const { return offset_; }

  // The elements of a tensor on another device than the host are reached by graph/transfer.h.

  /// The elements. Throws unless they are of type `T`, so no model can have them misread.
  template <typename T>
  T* data() const {
    if (element_ != kElementTypeOf<T>) [[unlikely]] {
      fail_element(kElementTypeOf<T>);
    }
    return raw<T>();
  }
  template <typename T>
  std::span<T> elements() const {
    return {data<T>(), static_cast<size_t>(size_)};
  }

  /// The memory, whatever the element type.
  template <typename T = std::byte>
  T* raw() const {
    return reinterpret_cast<T*>(data_);
  }

  /// The values of a small tensor of any C++ integer type or bool, such as a list of axes.
  Shape integers() const;

  /// The values of a tensor of any C++ number type or bool.
  std::vector<double> numbers() const;

  /// As `integers` and `numbers`, for a tensor that must have exactly one element.
  int64_t integer() const;
  double number() const;

  /// The same memory under another shape of equal size.
  Tensor reshaped(Shape shape) const;

  /// A copy that shares nothing, the text of strings included.
  Tensor clone() const;

  /// Moves a borrowed tensor to other memory.
  void point_at(void* data) { data_ = static_cast<std::byte*>(data); }

 private:
  [[noreturn]] void fail_element(ElementType expected) const;

  ElementType element_ = ElementType::kUndefined;
  Shape shape_;
  int64_t size_ = 0;
  std::byte* data_ = nullptr;
  std::shared_ptr<Buffer> buffer_;
  size_t offset_ = 0;
};

/// Whether the two have the same type, shape and bits.
bool identical(const Tensor& a, const Tensor& b);

}  // namespace ferrule
