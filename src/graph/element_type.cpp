#include "graph/element_type.h"

#include <array>

#include "base/error.h"

namespace ferrule {

const ElementInfo& element_info(ElementType type) {
  static constexpr std::array<ElementInfo, kElementTypeCount> kTable = {{
      {"undefined", "undefined", 0, 0},
      {"float32", "float", 4, 32},
      {"uint8", "uint8", 1, 8},
      {"int8", "int8", 1, 8},
      {"uint16", "uint16", 2, 16},
      {"int16", "int16", 2, 16},
      {"int32", "int32", 4, 32},
      {"int64", "int64", 8, 64},
      {"string", "string", sizeof(StringElement), 0},
      {"bool", "bool", 1, 8},
      {"float16", "float16", 2, 16},
      {"float64", "double", 8, 64},
      {"uint32", "uint32", 4, 32},
      {"uint64", "uint64", 8, 64},
      {"complex64", "complex64", 8, 64},
      {"complex128", "complex128", 16, 128},
      {"bfloat16", "bfloat16", 2, 16},
      {"float8_e4m3fn", "float8e4m3fn", 1, 8},
      {"float8_e4m3fnuz", "float8e4m3fnuz", 1, 8},
      {"float8_e5m2", "float8e5m2", 1, 8},
      {"float8_e5m2fnuz", "float8e5m2fnuz", 1, 8},
      {"uint4", "uint4", 1, 4},
      {"int4", "int4", 1, 4},
      {"float4_e2m1fn", "float4e2m1", 1, 4},
      {"float8_e8m0fnu", "float8e8m0", 1, 8},
      {"uint2", "uint2", 1, 2},
      {"int2", "int2", 1, 2},
      {"float6_e2m3fn", "float6e2m3", 1, 6},
      {"float6_e3m2fn", "float6e3m2", 1, 6},
  }};
  return kTable[static_cast<size_t>(type)];
}

ElementType element_type_numbered(int64_t number) {
  if (number <= 0 || number >= kElementTypeCount) {
    refuse("there is no element type numbered {}", number);
  }
  return static_cast<ElementType>(number);
}

std::string to_string(ElementType type) {
  return element_info(type).name;
}

std::string to_string(ElementSet set) {
  std::string names;
  for (int number = 1; number < kElementTypeCount; ++number) {
    if (const auto type = static_cast<ElementType>(number); set.has(type)) {
      names += (names.empty() ? "" : ", ") + to_string(type);
    }
  }
  return names;
}

}  // namespace ferrule
