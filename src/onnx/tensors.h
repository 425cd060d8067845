#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/team.h"
#include "graph/tensor.h"
#include "onnx/external_data.h"
#include "onnx/wire.h"

namespace ferrule::onnx {

/// A TensorProto whose elements have not been looked at.
struct TensorProto {
  Extent message;
  std::string_view name;
  int64_t element = 0;
  Shape shape;
  std::optional<Extent> raw_data;
  ExternalData::Entries external_data;
  bool is_external = false;
  bool is_segment = false;
};

TensorProto parse_tensor(Extent message);

/// Turns TensorProtos into tensors. Their elements are read together, on all threads, by `finish`.
class TensorLoader {
 public:
  TensorLoader(const Source& source, Team& team) : external_data_(source), team_(team) {}

  /// Throws if the data does not fit the type and shape. Gives no tensor if the data is in a file
  /// that has already caused an error.
  Tensor load(const TensorProto& proto);

  /// Fills in the tensors loaded so far.
  void finish();

 private:
  /// Some elements of a tensor, and where their bits are.
  struct Transfer {
    Tensor tensor;
    size_t first;
    size_t count;
    Extent bits;
  };

  Tensor load_later(ElementType element, const Shape& shape, Extent bits);

  ExternalData external_data_;
  Team& team_;
  std::vector<Transfer> transfers_;
};

}  // namespace ferrule::onnx
