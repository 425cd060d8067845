#include "onnx/attribute_fields.h"

#include <map>

namespace ferrule::onnx {

AttributeFields parse_attribute_fields(Extent message) {
  enum { kName = 1, kF, kI, kS, kT, kG, kFloats, kInts, kStrings };
  enum { kTp = 14, kDeclaredType = 20, kReference, kSparseTensor };
  AttributeFields attribute;
  // The oldest files declare no type, so the field that is present tells.
  AttributeType present = AttributeType::kUndefined;
  std::map<AttributeType, Extent> messages;
  for (Fields fields(message); const auto field = fields.next();) {
    const auto keep_message = [&](AttributeType type) {
      present = type;
      messages[type] = field->bytes();
    };
    switch (field->tag()) {
      case kName: attribute.name = field->string(); break;
      case kReference: attribute.reference = field->string(); break;
      case kDeclaredType: attribute.type = static_cast<AttributeType>(field->integer()); break;
      case kS: keep_message(AttributeType::kString); break;
      case kT: keep_message(AttributeType::kTensor); break;
      case kG: keep_message(AttributeType::kGraph); break;
      case kTp: keep_message(AttributeType::kType); break;
      case kSparseTensor: keep_message(AttributeType::kSparseTensor); break;
      case kF:
        present = AttributeType::kFloat;
        attribute.real = field->real();
        break;
      case kI:
        present = AttributeType::kInt;
        attribute.integer = field->integer();
        break;
      case kFloats:
        present = AttributeType::kFloats;
        field->append_to(attribute.reals);
        break;
      case kInts:
        present = AttributeType::kInts;
        field->append_to(attribute.integers);
        break;
      case kStrings:
        present = AttributeType::kStrings;
        attribute.strings.emplace_back(field->string());
        break;
    }
  }
  if (attribute.type == AttributeType::kUndefined) {
    attribute.type = present;
  }
  if (const auto found = messages.find(attribute.type); found != messages.end()) {
    attribute.bytes = found->second;
  }
  return attribute;
}

}  // namespace ferrule::onnx
