#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule::fuzz {

/// The wire types of protobuf, and then the messages of onnx.proto that are taken apart.
enum class Form {
  kVarint,
  kFixed32,
  kFixed64,
  kBytes,
  kModel,
  kOpset,
  kFunction,
  kGraph,
  kNode,
  kAttribute,
  kTensor,
  kSparseTensor,
  kValueInfo,
  kType,
  kTensorType,
  kWrappedType,
  kMapType,
  kShape,
  kDimension,
};

// The field numbers of onnx.proto that the mutator edits.
enum ModelTag : uint32_t { kModelGraph = 7, kModelOpset = 8 };
enum GraphTag : uint32_t { kGraphNode = 1, kInitializer = 5, kGraphInput = 11, kGraphOutput = 12 };
enum NodeTag : uint32_t { kInput = 1, kOutput = 2, kOpType = 4, kAttribute = 5, kDomain = 7 };
enum TensorTag : uint32_t { kDims = 1, kDataType = 2, kStrings = 6, kTensorName = 8, kRawData = 9 };
inline constexpr uint32_t kName = 1;  ///< Of an attribute or a ValueInfoProto.

/// A field of a message: a number, bytes, or a message with fields of its own.
struct Field {
  uint32_t tag = 0;
  Form form = Form::kVarint;
  uint64_t number = 0;
  std::string bytes;
  std::vector<Field> fields;

  bool is_message() const { return form > Form::kBytes; }

  /// The first field with the tag, or null.
  Field* find(uint32_t wanted);
  std::vector<Field*> find_all(uint32_t wanted);

  /// The bytes of the first field with the tag, or none.
  std::string text(uint32_t wanted);

  void erase_all(uint32_t wanted);

  /// Leaves this as the only field with its tag.
  void set(Field field);

  /// The fields of this form at any depth.
  std::vector<Field*> collect(Form wanted);
};

Field integer_field(uint32_t tag, int64_t value);
Field bytes_field(uint32_t tag, std::string bytes);
Field message_field(uint32_t tag, Form form, std::vector<Field> fields);

/// Nothing if the bytes are not protobuf.
std::optional<Field> decode_model(std::string_view bytes);

std::string encode(const Field& message);

}  // namespace ferrule::fuzz
