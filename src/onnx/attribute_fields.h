#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "onnx/wire.h"

namespace ferrule::onnx {

/// AttributeProto.AttributeType
enum class AttributeType : int64_t {
  kUndefined = 0,
  kFloat = 1,
  kInt = 2,
  kString = 3,
  kTensor = 4,
  kGraph = 5,
  kFloats = 6,
  kInts = 7,
  kStrings = 8,
  kSparseTensor = 11,
  kType = 13,
};

/// The fields of an AttributeProto, of which `type` picks one.
struct AttributeFields {
  std::string_view name;
  std::string_view reference;
  AttributeType type = AttributeType::kUndefined;
  float real = 0;
  int64_t integer = 0;
  Extent bytes;  ///< A string or a message.
  std::vector<float> reals;
  std::vector<int64_t> integers;
  std::vector<std::string> strings;
};

AttributeFields parse_attribute_fields(Extent message);

}  // namespace ferrule::onnx
