#include "graph/tensor.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.h"
#include "device/device.h"
#include "graph/dispatch.h"

namespace ferrule {
namespace {

/// Puts the elements and then their text in one buffer.
Tensor clone_strings(const Tensor& source) {
  size_t bytes = source.bytes();
  for (const StringElement& element : source.elements<StringElement>()) {
    bytes += element.size;
  }
  Tensor copy(ElementType::kString, source.shape(), host_device().allocate(bytes));
  auto* next = copy.data<StringElement>();
  char* characters = copy.raw<char>() + source.bytes();
  for (const StringElement& element : source.elements<StringElement>()) {
    *next++ = {characters, element.size};
    characters = std::copy_n(element.data, element.size, characters);
  }
  return copy;
}

}  // namespace

Tensor::Tensor(ElementType element, Shape shape)
    : element_(element),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      buffer_(host_device().allocate(bytes())) {
  data_ = buffer_->host_data();
  if (element == ElementType::kString) {
    std::memset(data_, 0, bytes());
  }
}

Tensor::Tensor(ElementType element, Shape shape, std::shared_ptr<Buffer> buffer, size_t offset)
    : element_(element),
      shape_(std::move(shape)),
      size_(element_count(shape_)),
      buffer_(std::move(buffer)),
      offset_(offset) {
  require(offset <= buffer_->size() && bytes() <= buffer_->size() - offset,
          "a tensor of shape {} does not fit in its buffer", shape_);
  if (std::byte* base = buffer_->host_data()) {
    data_ = base + offset;
  }
}

Tensor Tensor::borrow(ElementType element, Shape shape, void* data) {
  Tensor tensor;
  tensor.element_ = element;
  tensor.size_ = element_count(shape);
  tensor.shape_ = std::move(shape);
  tensor.point_at(data);
  return tensor;
}

Tensor Tensor::of_strings(std::span<const std::string> strings, const Shape& shape) {
  std::vector<StringElement> elements;
  elements.reserve(strings.size());
  for (const std::string& string : strings) {
    elements.push_back({string.data(), string.size()});
  }
  return of<StringElement>(elements, shape);
}

Shape Tensor::integers() const {
  Shape values;
  dispatch<kIntegers | kBools>(element_, [&]<typename T>() {
    for (const T value : elements<T>()) {
      values.push_back(static_cast<int64_t>(value));
    }
  });
  return values;
}

std::vector<double> Tensor::numbers() const {
  std::vector<double> values(size_);
  dispatch<kNumbers | kBools>(element_,
                              [&]<typename T>() { std::copy_n(data<T>(), size_, values.begin()); });
  return values;
}

int64_t Tensor::integer() const {
  require(size_ == 1, "expected one integer, got shape {}", shape_);
  return integers()[0];
}

double Tensor::number() const {
  require(size_ == 1, "expected one number, got shape {}", shape_);
  double value = 0;
  dispatch<kNumbers | kBools>(element_, [&]<typename T>() { value = *data<T>(); });
  return value;
}

Tensor Tensor::reshaped(Shape shape) const {
  require(element_count(shape) == size_, "cannot reshape {} to {}", shape_, shape);
  Tensor tensor = *this;
  tensor.shape_ = std::move(shape);
  return tensor;
}

Tensor Tensor::clone() const {
  if (element_ == ElementType::kString) {
    return clone_strings(*this);
  }
  Tensor copy(element_, shape_);
  std::copy_n(data_, bytes(), copy.data_);
  return copy;
}

void Tensor::fail_element(ElementType expected) const {
  fail(ErrorCode::kInvalidArgument, "expected a tensor of {}, got one of {}", expected, element_);
}

bool identical(const Tensor& a, const Tensor& b) {
  if (a.element() != b.element() || a.shape() != b.shape()) {
    return false;
  }
  if (a.element() == ElementType::kString) {
    const auto same = [](StringElement x, StringElement y) { return x.view() == y.view(); };
    return std::ranges::equal(a.elements<StringElement>(), b.elements<StringElement>(), same);
  }
  return a.bytes() == 0 || std::memcmp(a.raw(), b.raw(), a.bytes()) == 0;
}

}  // namespace ferrule
