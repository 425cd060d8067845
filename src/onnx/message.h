#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/tensor.h"

namespace ferrule::onnx {

/// A protobuf message that is being written. protozero's writer is not used: it cuts lengths to 32
/// bits. The elements of tensors are copied once, by `serialize`, however deeply they are nested.
class Message {
 public:
  Message& integer(uint64_t tag, int64_t value);
  Message& real(uint64_t tag, float value);
  Message& string(uint64_t tag, std::string_view value);
  Message& message(uint64_t tag, Message value);

  /// The memory of a tensor, as it is.
  Message& memory(uint64_t tag, const Tensor& tensor);

  std::string serialize() const;

 private:
  struct Piece {
    std::string bytes;
    Tensor tensor;  ///< Follows the bytes.
  };

  void append(std::string_view bytes);
  void append_varint(uint64_t value);
  void begin_bytes(uint64_t tag, size_t size);

  std::vector<Piece> pieces_;
  size_t size_ = 0;
};

}  // namespace ferrule::onnx
