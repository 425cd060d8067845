#include "values.h"

#include <charconv>
#include <vector>

namespace ferrule::openvino {

ov::element::Type element_of(const HostValue& value) {
  switch (value.element_type) {
    case FERRULE_FLOAT32: return ov::element::f32;
    case FERRULE_FLOAT16: return ov::element::f16;
    case FERRULE_BFLOAT16: return ov::element::bf16;
    case FERRULE_BOOL: return ov::element::boolean;
    case FERRULE_INT4: return ov::element::i4;
    case FERRULE_INT8: return ov::element::i8;
    case FERRULE_INT16: return ov::element::i16;
    case FERRULE_INT32: return ov::element::i32;
    case FERRULE_INT64: return ov::element::i64;
    case FERRULE_UINT4: return ov::element::u4;
    case FERRULE_UINT8: return ov::element::u8;
    case FERRULE_UINT16: return ov::element::u16;
    default: return ov::element::dynamic;
  }
}

ov::PartialShape shape_of(const HostValue& value) {
  if (value.rank < 0) {
    return ov::PartialShape::dynamic();
  }
  return std::vector<ov::Dimension>(value.shape, value.shape + value.rank);
}

std::optional<size_t> value_named(std::string_view name) {
  if (!name.starts_with('v')) {
    return std::nullopt;
  }
  size_t index = 0;
  const char* end = name.data() + name.size();
  const std::from_chars_result result = std::from_chars(name.data() + 1, end, index);
  return result.ec == std::errc() && result.ptr == end ? std::optional(index) : std::nullopt;
}

}  // namespace ferrule::openvino
