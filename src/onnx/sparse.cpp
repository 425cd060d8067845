#include "onnx/sparse.h"

#include <cstring>

#include "onnx/limits.h"

namespace ferrule::onnx {
namespace {

/// Where each value goes in the dense tensor, from either flat indices or coordinates.
Shape flat_positions(const Tensor& indices, int64_t count, const Shape& shape) {
  const bool is_flat = indices.shape() == Shape{count};
  require(is_flat || indices.shape() == Shape{count, std::ssize(shape)},
          "{} values in shape {} cannot have indices of shape {}", count, shape, indices.shape());
  const Shape sizes = is_flat ? Shape{element_count(shape)} : shape;
  const Shape coordinates = indices.integers();
  const int64_t* coordinate = coordinates.data();
  Shape positions;
  for (int64_t value = 0; value < count; ++value) {
    int64_t position = 0;
    for (const int64_t size : sizes) {
      require(*coordinate >= 0 && *coordinate < size, "index {} is outside shape {}", *coordinate,
              shape);
      position = position * size + *coordinate++;
    }
    positions.push_back(position);
  }
  return positions;
}

}  // namespace

SparseTensorProto parse_sparse_tensor(Extent message) {
  enum { kValues = 1, kIndices = 2, kDims = 3 };
  SparseTensorProto proto;
  for (Fields fields(message); const auto field = fields.next();) {
    switch (field->tag()) {
      case kValues: proto.values = parse_tensor(field->bytes()); break;
      case kIndices: proto.indices = parse_tensor(field->bytes()); break;
      case kDims:
        field->for_each_number(WireType::kVarint,
                               [&](int64_t size) { proto.shape.push_back(size); });
        break;
    }
  }
  return proto;
}

Tensor densify(const SparseTensorProto& proto, TensorLoader& loader, size_t& bytes_left) {
  const Tensor values = loader.load(proto.values);
  const Tensor indices = proto.indices ? loader.load(*proto.indices) : Tensor::list<int64_t>({});
  if (!values || !indices) {
    return {};
  }
  loader.finish();

  const Shape& shape = proto.shape;
  const size_t width = element_size(values.element());
  const size_t bytes = element_count(shape) * width;
  if (bytes > bytes_left) {
    refuse("it takes {} bytes when dense, and the limit for a model's sparse tensors is {} MiB",
           bytes, kMostDensifiedBytes >> 20);
  }
  const Shape positions =
      values.size() > 0 ? flat_positions(indices, values.size(), shape) : Shape();
  bytes_left -= bytes;

  Tensor dense(values.element(), shape);
  if (bytes > 0) {
    std::memset(dense.raw(), 0, bytes);
  }
  for (size_t index = 0; index < positions.size(); ++index) {
    std::memcpy(dense.raw() + positions[index] * width, values.raw() + index * width, width);
  }
  // The text of strings still belongs to `values`.
  return dense.element() == ElementType::kString ? dense.clone() : dense;
}

}  // namespace ferrule::onnx
