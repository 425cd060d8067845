#include "mutator/message.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <utility>

namespace ferrule::fuzz {
namespace {

constexpr int kDeepest = 40;

struct Nesting {
  Form outer;
  uint32_t tag;
  Form inner;
};

constexpr Nesting kSchema[] = {
    {Form::kModel, kModelGraph, Form::kGraph},
    {Form::kModel, kModelOpset, Form::kOpset},
    {Form::kModel, 25, Form::kFunction},
    {Form::kFunction, 7, Form::kNode},
    {Form::kFunction, 9, Form::kOpset},
    {Form::kFunction, 11, Form::kAttribute},
    {Form::kGraph, kGraphNode, Form::kNode},
    {Form::kGraph, kInitializer, Form::kTensor},
    {Form::kGraph, kGraphInput, Form::kValueInfo},
    {Form::kGraph, kGraphOutput, Form::kValueInfo},
    {Form::kGraph, 15, Form::kSparseTensor},
    {Form::kNode, kAttribute, Form::kAttribute},
    {Form::kAttribute, 5, Form::kTensor},
    {Form::kAttribute, 6, Form::kGraph},
    {Form::kAttribute, 14, Form::kType},
    {Form::kAttribute, 22, Form::kSparseTensor},
    {Form::kSparseTensor, 1, Form::kTensor},
    {Form::kSparseTensor, 2, Form::kTensor},
    {Form::kValueInfo, 2, Form::kType},
    {Form::kType, 1, Form::kTensorType},
    {Form::kType, 4, Form::kWrappedType},
    {Form::kType, 5, Form::kMapType},
    {Form::kType, 9, Form::kWrappedType},
    {Form::kWrappedType, 1, Form::kType},
    {Form::kMapType, 2, Form::kType},
    {Form::kTensorType, 2, Form::kShape},
    {Form::kShape, 1, Form::kDimension},
};

Form form_of(Form outer, uint32_t tag) {
  for (const Nesting& nesting : kSchema) {
    if (nesting.outer == outer && nesting.tag == tag) {
      return nesting.inner;
    }
  }
  return Form::kBytes;
}

void decode_fields(protozero::pbf_reader reader, Field& message, int depth) {
  using Wire = protozero::pbf_wire_type;
  while (reader.next()) {
    Field& field = message.fields.emplace_back(Field{reader.tag()});
    if (reader.wire_type() == Wire::varint) {
      field.number = reader.get_uint64();
    } else if (reader.wire_type() == Wire::fixed32) {
      field = {field.tag, Form::kFixed32, reader.get_fixed32()};
    } else if (reader.wire_type() == Wire::fixed64) {
      field = {field.tag, Form::kFixed64, reader.get_fixed64()};
    } else {
      field.form = depth < kDeepest ? form_of(message.form, field.tag) : Form::kBytes;
      if (field.is_message()) {
        decode_fields(reader.get_message(), field, depth + 1);
      } else {
        field.bytes = reader.get_bytes();
      }
    }
  }
}

void collect_into(Field& message, Form wanted, std::vector<Field*>& found) {
  for (Field& field : message.fields) {
    if (field.form == wanted) {
      found.push_back(&field);
    }
    collect_into(field, wanted, found);
  }
}

}  // namespace

Field* Field::find(uint32_t wanted) {
  const std::vector<Field*> found = find_all(wanted);
  return found.empty() ? nullptr : found.front();
}

std::vector<Field*> Field::find_all(uint32_t wanted) {
  std::vector<Field*> found;
  for (Field& field : fields) {
    if (field.tag == wanted) {
      found.push_back(&field);
    }
  }
  return found;
}

std::string Field::text(uint32_t wanted) {
  const Field* field = find(wanted);
  return field != nullptr ? field->bytes : "";
}

void Field::erase_all(uint32_t wanted) {
  std::erase_if(fields, [&](const Field& field) { return field.tag == wanted; });
}

void Field::set(Field field) {
  erase_all(field.tag);
  fields.push_back(std::move(field));
}

std::vector<Field*> Field::collect(Form wanted) {
  std::vector<Field*> found;
  collect_into(*this, wanted, found);
  return found;
}

Field integer_field(uint32_t tag, int64_t value) {
  return {tag, Form::kVarint, static_cast<uint64_t>(value)};
}

Field bytes_field(uint32_t tag, std::string bytes) {
  return {tag, Form::kBytes, 0, std::move(bytes)};
}

Field message_field(uint32_t tag, Form form, std::vector<Field> fields) {
  return {.tag = tag, .form = form, .fields = std::move(fields)};
}

std::optional<Field> decode_model(std::string_view bytes) {
  Field model{.form = Form::kModel};
  try {
    decode_fields({bytes.data(), bytes.size()}, model, 0);
  } catch (const protozero::exception&) {
    return std::nullopt;
  }
  return model;
}

std::string encode(const Field& message) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (const Field& field : message.fields) {
    switch (field.form) {
      case Form::kVarint: writer.add_uint64(field.tag, field.number); break;
      case Form::kFixed32: writer.add_fixed32(field.tag, field.number); break;
      case Form::kFixed64: writer.add_fixed64(field.tag, field.number); break;
      case Form::kBytes: writer.add_bytes(field.tag, field.bytes); break;
      default: writer.add_bytes(field.tag, encode(field));
    }
  }
  return bytes;
}

}  // namespace ferrule::fuzz
