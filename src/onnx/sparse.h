#pragma once

#include <cstddef>
#include <optional>

#include "onnx/tensors.h"

namespace ferrule::onnx {

struct SparseTensorProto {
  TensorProto values;  ///< Its name is that of the whole.
  std::optional<TensorProto> indices;
  Shape shape;
};

SparseTensorProto parse_sparse_tensor(Extent message);

/// The dense tensor, or none if `loader` gives none. Its size is taken off `bytes_left`.
Tensor densify(const SparseTensorProto& proto, TensorLoader& loader, size_t& bytes_left);

}  // namespace ferrule::onnx
