#include "onnx/writer_values.h"

#include <algorithm>
#include <utility>

#include "base/format.h"
#include "onnx/attribute_fields.h"

namespace ferrule::onnx {
namespace {

/// Elements of under eight bits, low bits first.
std::string pack_narrow(const Tensor& tensor) {
  const size_t bits = element_info(tensor.element()).bits;
  const size_t count = tensor.size();
  std::string packed((count * bits + 7) / 8, '\0');
  auto* bytes = reinterpret_cast<uint8_t*>(packed.data());
  for (size_t index = 0; index < count; ++index) {
    const size_t shift = index * bits % 8;
    const unsigned shifted = tensor.raw<uint8_t>()[index] << shift;
    bytes[index * bits / 8] |= shifted & 0xff;
    if (shift + bits > 8) {
      bytes[index * bits / 8 + 1] |= shifted >> 8;
    }
  }
  return packed;
}

Message write_shape(const Dims& dims, SizeNames* size_names) {
  enum { kDimension = 1, kValue = 1, kParameter = 2 };
  Message shape;
  for (const Dim& dim : dims) {
    Message dimension;
    if (dim.is_known()) {
      dimension.integer(kValue, dim.value());
    } else if (size_names != nullptr) {
      const auto named = size_names->try_emplace(dim.key(), text("size{}", size_names->size()));
      dimension.string(kParameter, named.first->second);
    }
    shape.message(kDimension, std::move(dimension));
  }
  return shape;
}

/// With `keys`, the type is that of a map or of a sequence of maps.
Message write_type(const Type& type, ElementType keys, SizeNames* size_names) {
  enum { kTensor = 1, kSequence = 4, kMap = 5, kOptional = 9 };
  enum { kElement = 1, kShape = 2, kItem = 1, kKey = 1, kMapped = 2 };
  const auto wrapped = [](uint64_t tag, Message inner) {
    return std::move(Message().message(tag, std::move(inner)));
  };
  Message tensor;
  tensor.integer(kElement, static_cast<int64_t>(type.element));
  if (type.shape) {
    tensor.message(kShape, write_shape(*type.shape, size_names));
  }
  Message result = wrapped(kTensor, std::move(tensor));
  if (keys != ElementType::kUndefined) {
    Message map;
    map.integer(kKey, static_cast<int64_t>(keys)).message(kMapped, std::move(result));
    result = wrapped(kMap, std::move(map));
  }
  if (type.kind == Kind::kSequence) {
    result = wrapped(kSequence, wrapped(kItem, std::move(result)));
  }
  if (type.is_optional) {
    result = wrapped(kOptional, wrapped(kItem, std::move(result)));
  }
  return result;
}

/// A type does not say what a map's keys are, but the nodes that make and read maps do.
ElementType map_keys_of(const Value& value) {
  const auto keys = [](bool are_strings) {
    return are_strings ? ElementType::kString : ElementType::kInt64;
  };
  if (const Node* maker = value.producer(); maker != nullptr && maker->op == "ai.onnx.ml.ZipMap") {
    return keys(maker->attributes.find("classlabels_strings") != nullptr);
  }
  if (value.type.kind != Kind::kMap) {
    return ElementType::kUndefined;
  }
  return keys(std::ranges::any_of(value.readers(), [](const Node* reader) {
    return reader->attributes.find("string_vocabulary") != nullptr;
  }));
}

/// Adds the fields of an AttributeProto that hold its data.
class AttributeWriter {
 public:
  explicit AttributeWriter(std::string_view name) { message_.string(kName, name); }

  Message operator()(int64_t value) { return typed(message_.integer(kInt, value), Tag::kInt); }
  Message operator()(float value) { return typed(message_.real(kFloat, value), Tag::kFloat); }
  Message operator()(const std::string& value) {
    return typed(message_.string(kString, value), Tag::kString);
  }
  Message operator()(const Tensor& value) {
    return typed(message_.message(kTensor, write_tensor({}, value)), Tag::kTensor);
  }
  Message operator()(const Type& value) {
    return typed(message_.message(kTypeProto, write_type(value, {}, nullptr)), Tag::kType);
  }
  Message operator()(const std::vector<int64_t>& values) {
    for (const int64_t value : values) {
      message_.integer(kInts, value);
    }
    return typed(message_, Tag::kInts);
  }
  Message operator()(const std::vector<float>& values) {
    for (const float value : values) {
      message_.real(kFloats, value);
    }
    return typed(message_, Tag::kFloats);
  }
  Message operator()(const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      message_.string(kStrings, value);
    }
    return typed(message_, Tag::kStrings);
  }
  Message graph(Message value) {
    return typed(message_.message(kGraph, std::move(value)), Tag::kGraph);
  }

 private:
  using Tag = AttributeType;
  enum {
    kName = 1,
    kFloat = 2,
    kInt = 3,
    kString = 4,
    kTensor = 5,
    kGraph = 6,
    kFloats = 7,
    kInts = 8,
    kStrings = 9,
    kTypeProto = 14,
    kType = 20,
  };

  static Message typed(Message& message, Tag type) {
    return std::move(message.integer(kType, static_cast<int64_t>(type)));
  }

  Message message_;
};

}  // namespace

Message write_tensor(std::string_view name, const Tensor& tensor) {
  enum { kSize = 1, kElement = 2, kText = 6, kTensorName = 8, kRaw = 9 };
  Message message;
  for (const int64_t size : tensor.shape()) {
    message.integer(kSize, size);
  }
  message.integer(kElement, static_cast<int64_t>(tensor.element()));
  if (!name.empty()) {
    message.string(kTensorName, name);
  }
  if (tensor.element() == ElementType::kString) {
    for (const StringElement& element : tensor.elements<StringElement>()) {
      message.string(kText, element.view());
    }
  } else if (element_info(tensor.element()).bits < 8) {
    message.string(kRaw, pack_narrow(tensor));
  } else {
    message.memory(kRaw, tensor);
  }
  return message;
}

Message write_value_info(std::string_view name, const Value& value, SizeNames* size_names) {
  enum { kValueName = 1, kValueType = 2 };
  Message message;
  message.string(kValueName, name);
  message.message(kValueType, write_type(value.type, map_keys_of(value), size_names));
  return message;
}

Message write_attribute(const Attribute& attribute) {
  return std::visit(AttributeWriter(attribute.name), attribute.data);
}

Message write_graph_attribute(std::string_view name, Message graph) {
  return AttributeWriter(name).graph(std::move(graph));
}

}  // namespace ferrule::onnx
