#include "onnx/message.h"

#include <array>
#include <protozero/varint.hpp>
#include <utility>

#include "onnx/wire.h"

namespace ferrule::onnx {
namespace {

uint64_t field_key(uint64_t tag, WireType type) {
  return tag << 3 | static_cast<uint64_t>(type);
}

}  // namespace

Message& Message::integer(uint64_t tag, int64_t value) {
  append_varint(field_key(tag, WireType::kVarint));
  append_varint(static_cast<uint64_t>(value));
  return *this;
}

Message& Message::real(uint64_t tag, float value) {
  append_varint(field_key(tag, WireType::kFixed32));
  append({reinterpret_cast<const char*>(&value), sizeof(value)});
  return *this;
}

Message& Message::string(uint64_t tag, std::string_view value) {
  begin_bytes(tag, value.size());
  append(value);
  return *this;
}

Message& Message::message(uint64_t tag, Message value) {
  begin_bytes(tag, value.size_);
  for (Piece& piece : value.pieces_) {
    append(piece.bytes);
    if (piece.tensor) {
      size_ += piece.tensor.bytes();
      pieces_.back().tensor = std::move(piece.tensor);
    }
  }
  return *this;
}

Message& Message::memory(uint64_t tag, const Tensor& tensor) {
  begin_bytes(tag, tensor.bytes());
  if (tensor.bytes() > 0) {
    size_ += tensor.bytes();
    pieces_.back().tensor = tensor;
  }
  return *this;
}

std::string Message::serialize() const {
  std::string bytes;
  bytes.reserve(size_);
  for (const Piece& piece : pieces_) {
    bytes += piece.bytes;
    if (piece.tensor) {
      bytes.append(piece.tensor.raw<char>(), piece.tensor.bytes());
    }
  }
  return bytes;
}

void Message::append(std::string_view bytes) {
  if (pieces_.empty() || pieces_.back().tensor) {
    pieces_.emplace_back();
  }
  pieces_.back().bytes += bytes;
  size_ += bytes.size();
}

void Message::append_varint(uint64_t value) {
  std::array<char, protozero::max_varint_length> bytes{};
  const size_t size = protozero::add_varint_to_buffer(bytes.data(), value);
  append({bytes.data(), size});
}

void Message::begin_bytes(uint64_t tag, size_t size) {
  append_varint(field_key(tag, WireType::kBytes));
  append_varint(size);
}

}  // namespace ferrule::onnx
