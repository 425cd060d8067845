#include "offload/padding.h"

#include <algorithm>
#include <cstring>

namespace ferrule {
namespace {

class Resizer {
 public:
  Resizer(const Tensor& from, const Tensor& to, const Tensor& fill)
      : from_(from.shape()),
        to_(to.shape()),
        from_strides_(dense_strides(from_)),
        to_strides_(dense_strides(to_)),
        width_(element_size(to.element())),
        fill_(fill) {
    for (size_t axis = 0; axis < to_.size(); ++axis) {
      last_axis_ = from_[axis] != to_[axis] ? axis : last_axis_;
    }
  }

  void copy(const std::byte* from, std::byte* to, size_t axis) const {
    const int64_t shared = std::min(from_[axis], to_[axis]);
    const size_t step = to_strides_[axis] * width_;
    if (axis == last_axis_) {
      std::copy_n(from, shared * step, to);
    } else {
      for (int64_t index = 0; index < shared; ++index) {
        copy(from + index * from_strides_[axis] * width_, to + index * step, axis + 1);
      }
    }
    const std::byte* pattern = fill_ ? fill_.raw() : to + (shared - 1) * step;
    const size_t length = fill_ ? width_ : step;
    for (size_t done = shared * step; done < to_[axis] * step; done += length) {
      std::memcpy(to + done, pattern, length);
    }
  }

 private:
  const Shape& from_;
  const Shape& to_;
  Shape from_strides_;
  Shape to_strides_;
  size_t width_;
  const Tensor& fill_;
  size_t last_axis_ = 0;  // Beyond it the two shapes agree.
};

}  // namespace

void copy_resized(const Tensor& from, const Tensor& to, const Tensor& fill) {
  if (from.shape() == to.shape()) {
    std::copy_n(from.raw(), to.bytes(), to.raw());
  } else if (to.size() > 0) {
    Resizer(from, to, fill).copy(from.raw(), to.raw(), 0);
  }
}

}  // namespace ferrule
