#include "ops/linear/batches.h"

#include <algorithm>

#include "base/error.h"

namespace ferrule {
namespace {

template <typename T>
std::span<const T> leading(std::span<const T> shape) {
  return shape.first(std::max<size_t>(shape.size(), 2) - 2);
}

}  // namespace

Dims matmul_shape(const Dims& a, const Dims& b) {
  require(!a.empty() && !b.empty() && compatible(a.back(), b[leading<Dim>(b).size()]),
          "cannot multiply shapes {} and {}", a, b);
  Dims shape = broadcast(leading<Dim>(a), leading<Dim>(b));
  if (a.size() > 1) {
    shape.push_back(a[a.size() - 2]);
  }
  if (b.size() > 1) {
    shape.push_back(b.back());
  }
  return shape;
}

double matmul_flops(const InferContext& node) {
  const auto results = product(matmul_shape(node.shape(0), node.shape(1))).value();
  return 2 * static_cast<double>(results) * static_cast<double>(node.shape(0).back().value());
}

MatMulBatches::MatMulBatches(const Shape& a, const Shape& b)
    : a_(a),
      b_(b),
      size_{a.size() > 1 ? a[a.size() - 2] : 1, a.back(), b.size() > 1 ? b.back() : 1} {
  shape_ = leading<int64_t>(a.size() > b.size() ? a : b);
  const auto other = leading<int64_t>(a.size() > b.size() ? b : a);
  for (size_t axis = 0; axis < other.size(); ++axis) {
    int64_t& size = shape_[shape_.size() - other.size() + axis];
    size = size == 1 ? other[axis] : size;
  }
}

int64_t MatMulBatches::offset(int64_t batch, const Shape& operand) const {
  const auto sizes = leading<int64_t>(operand);
  int64_t stride = element_count(operand.range(sizes.size(), operand.size()));
  int64_t start = 0;
  for (size_t back = 1; back <= sizes.size(); ++back) {
    const int64_t size = sizes[sizes.size() - back];
    start += size == 1 ? 0 : batch % size * stride;
    stride *= size;
    batch /= shape_[shape_.size() - back];
  }
  return start;
}

}  // namespace ferrule
