#include "onnx/ports.h"

#include <algorithm>

#include "base/error.h"
#include "onnx/limits.h"

namespace ferrule::onnx {
namespace {

/// Makes `proto` the type that `message` declares, which lies `depth` types deep.
void parse_nested_type(Extent message, size_t depth, PortProto& proto);

Port::Dimension parse_dimension(Extent message) {
  enum { kValue = 1, kParameter = 2, kDenotation = 3 };
  Port::Dimension dimension;
  for (Fields fields(message); const auto field = fields.next();) {
    switch (field->tag()) {
      case kValue: dimension.size = std::max<int64_t>(field->integer(), -1); break;
      case kParameter: dimension.name = field->string(); break;
      case kDenotation: dimension.denotation = field->string(); break;
    }
  }
  return dimension;
}

std::vector<Port::Dimension> parse_shape(Extent message) {
  enum { kDimension = 1 };
  std::vector<Port::Dimension> dimensions;
  for (Fields fields(message); const auto field = fields.next();) {
    if (field->tag() == kDimension) {
      dimensions.push_back(parse_dimension(field->bytes()));
    }
  }
  return dimensions;
}

ElementType parse_element(const Field& field, PortProto& proto) {
  const int64_t number = field.integer();
  if (number < 0 || number >= kElementTypeCount) {
    proto.unsupported = text("element type {}", number);
    return ElementType::kUndefined;
  }
  return static_cast<ElementType>(number);
}

void parse_tensor_type(Extent message, PortProto& proto) {
  enum { kElement = 1, kShape = 2 };
  Port& port = proto.port;
  for (Fields fields(message); const auto field = fields.next();) {
    switch (field->tag()) {
      case kElement: port.type.element = parse_element(*field, proto); break;
      case kShape: port.dimensions = parse_shape(field->bytes()); break;
    }
  }
  if (port.dimensions && port.dimensions->size() > kMostDimensions) {
    proto.unsupported = text("more than {} dimensions", kMostDimensions);
  }
  port.spelling = text("tensor({})", element_info(port.type.element).onnx_name);
}

/// The type that a sequence or an optional holds.
void parse_item_type(Extent message, size_t depth, PortProto& proto) {
  enum { kItem = 1 };
  for (Fields fields(message); const auto field = fields.next();) {
    if (field->tag() == kItem) {
      parse_nested_type(field->bytes(), depth + 1, proto);
    }
  }
}

void parse_map_type(Extent message, size_t depth, PortProto& proto) {
  enum { kKey = 1, kValue = 2 };
  ElementType key = ElementType::kUndefined;
  for (Fields fields(message); const auto field = fields.next();) {
    switch (field->tag()) {
      case kKey: key = parse_element(*field, proto); break;
      case kValue: parse_nested_type(field->bytes(), depth + 1, proto); break;
    }
  }
  proto.port.spelling = text("map({},{})", element_info(key).onnx_name, proto.port.spelling);
}

void parse_nested_type(Extent message, size_t depth, PortProto& proto) {
  enum { kTensor = 1, kSequence = 4, kMap = 5, kOpaque = 7, kSparse = 8, kOptional = 9 };
  if (depth > kMostNesting) {
    refuse("types are nested too deeply: the limit is {}", kMostNesting);
  }
  Port& port = proto.port;
  const auto become_container = [&](Kind kind) {
    port.type = {.element = port.type.element, .kind = kind};
    port.dimensions.reset();
  };
  // The kinds exclude each other, and protobuf lets the last one win.
  std::optional<Field> chosen;
  for (Fields fields(message); const auto field = fields.next();) {
    const auto kinds = {kTensor, kSequence, kMap, kOpaque, kSparse, kOptional};
    if (std::ranges::any_of(kinds, [&](uint64_t kind) { return kind == field->tag(); })) {
      chosen = field;
    }
  }
  port = {};
  if (!chosen) {
    return;
  }
  switch (chosen->tag()) {
    case kTensor: parse_tensor_type(chosen->bytes(), proto); break;
    case kSequence:
      parse_item_type(chosen->bytes(), depth, proto);
      port.spelling = text("seq({})", port.spelling);
      become_container(Kind::kSequence);
      break;
    case kMap:
      parse_map_type(chosen->bytes(), depth, proto);
      become_container(Kind::kMap);
      break;
    case kOptional:
      parse_item_type(chosen->bytes(), depth, proto);
      port.spelling = text("optional({})", port.spelling);
      port.type.is_optional = true;
      break;
    case kOpaque: proto.unsupported = "an opaque type"; break;
    case kSparse: proto.unsupported = "a sparse tensor"; break;
  }
}

}  // namespace

PortProto parse_type(Extent message) {
  PortProto proto;
  parse_nested_type(message, 0, proto);
  if (!proto.unsupported.empty()) {
    proto.port = {};
  } else if (proto.port.type.element == ElementType::kUndefined) {
    proto.port.spelling.clear();
  }
  return proto;
}

PortProto parse_value_info(Extent message) {
  enum { kName = 1, kType = 2 };
  PortProto proto;
  std::string_view name;
  for (Fields fields(message); const auto field = fields.next();) {
    switch (field->tag()) {
      case kName: name = field->string(); break;
      case kType: proto = parse_type(field->bytes()); break;
    }
  }
  proto.port.name = name;
  return proto;
}

Type declared_type(const Port& port) {
  Type type = port.type;
  if (port.dimensions && type.is_tensor()) {
    Dims& shape = type.shape.emplace();
    for (const Port::Dimension& dimension : *port.dimensions) {
      shape.push_back(dimension.size >= 0 ? Dim(dimension.size) : Dim::unknown());
    }
  }
  return type;
}

}  // namespace ferrule::onnx
