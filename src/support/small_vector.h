#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <initializer_list>
#include <span>
#include <type_traits>
#include <utility>

namespace ferrule {

/// A vector of plain values that allocates only when it outgrows `kInline` of them. Shapes and
/// strides live in these, which keeps warm runs off the heap.
template <typename T, size_t kInline>
class SmallVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  using value_type = T;

  SmallVector() = default;
  explicit SmallVector(size_t count, T value = T()) { resize(count, value); }
  SmallVector(std::span<const T> values) { append(values); }
  SmallVector(std::initializer_list<T> values) { append({values.begin(), values.size()}); }
  SmallVector(const SmallVector& other) { append(other); }
  SmallVector(SmallVector&& other) noexcept { swap(other); }
  ~SmallVector() { delete[] heap_; }

  SmallVector& operator=(SmallVector other) noexcept {
    swap(other);
    return *this;
  }

  size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return heap_ != nullptr ? heap_ : inline_.data(); }
  const T* data() const { return heap_ != nullptr ? heap_ : inline_.data(); }
  T* begin() { return data(); }
  T* end() { return data() + size_; }
  const T* begin() const { return data(); }
  const T* end() const { return data() + size_; }
  T& operator[](size_t index) { return data()[index]; }
  const T& operator[](size_t index) const { return data()[index]; }
  T& back() { return data()[size_ - 1]; }
  const T& back() const { return data()[size_ - 1]; }

  /// The elements from `first` up to but not including `last`.
  std::span<const T> range(size_t first, size_t last) const {
    return {data() + first, last - first};
  }

  void clear() { size_ = 0; }
  void pop_back() { --size_; }
  void push_back(T value) { resize(size_ + 1, value); }

  /// `values` must not lie in this vector.
  void append(std::span<const T> values) {
    reserve(size_ + values.size());
    for (const T& value : values) {
      data()[size_++] = value;
    }
  }

  void resize(size_t count, T value = T()) {
    reserve(count);
    for (size_t index = size_; index < count; ++index) {
      data()[index] = value;
    }
    size_ = count;
  }

  void insert(size_t index, T value) {
    push_back(value);
    std::copy_backward(begin() + index, end() - 1, end());
    data()[index] = value;
  }

  void erase(size_t index) {
    std::copy(begin() + index + 1, end(), begin() + index);
    --size_;
  }

  friend bool operator==(const SmallVector& a, const SmallVector& b) {
    bool equal = a.size_ == b.size_;
    for (size_t index = 0; equal && index < a.size_; ++index) {
      equal = a[index] == b[index];
    }
    return equal;
  }

 private:
  void reserve(size_t count) {
    if (count > capacity_) [[unlikely]] {
      grow(2 * count);
    }
  }

  [[gnu::noinline]] void grow(size_t capacity) {
    T* grown = new T[capacity];
    std::copy(begin(), end(), grown);
    delete[] heap_;
    heap_ = grown;
    capacity_ = capacity;
  }

  void swap(SmallVector& other) noexcept {
    std::swap(inline_, other.inline_);
    std::swap(heap_, other.heap_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

  std::array<T, kInline> inline_{};
  T* heap_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = kInline;
};

}  // namespace ferrule
