#include "onnx/tensors.h"

#include <algorithm>
#include <cstring>

#include "base/memory.h"

namespace ferrule::onnx {
namespace {

enum TensorTag {
  kDims = 1,
  kDataType = 2,
  kSegment = 3,
  kFloatData = 4,
  kInt32Data = 5,
  kStringData = 6,
  kInt64Data = 7,
  kName = 8,
  kRawData = 9,
  kDoubleData = 10,
  kUint64Data = 11,
  kExternalData = 13,
  kDataLocation = 14,
};

/// Some exporters write a file for each tensor, and a process may often open only 1,024.
constexpr size_t kMostOpenFiles = 32;

size_t packed_size(ElementType element, size_t count) {
  const size_t bits = element_info(element).bits;
  return bits < 8 ? (count * bits + 7) / 8 : count * (bits / 8);
}

/// Turns `count` elements as a file has them into elements as memory has them, in place.
void unpack(ElementType element, uint8_t* bytes, size_t count) {
  if (element == ElementType::kBool) {
    std::transform(bytes, bytes + count, bytes, [](uint8_t byte) { return byte != 0; });
  }
  const unsigned bits = element_info(element).bits;
  if (bits >= 8) {
    return;
  }
  // From the end, so that nothing is overwritten before it is read.
  for (size_t index = count; index-- > 0;) {
    const size_t byte = index * bits / 8;
    const unsigned shift = index * bits % 8;
    const unsigned next_byte = shift + bits > 8 ? bytes[byte + 1] : 0;
    bytes[index] = (bytes[byte] | next_byte << 8) >> shift & ((1U << bits) - 1);
  }
}

/// The repeated field that holds an element type's numbers when there is no raw data.
struct TypedField {
  uint64_t tag;
  WireType wire_type;
  size_t bytes;  ///< How many of each number's low bytes count.
};

TypedField typed_field(ElementType element) {
  switch (element) {
    case ElementType::kFloat32:
    case ElementType::kComplex64: return {kFloatData, WireType::kFixed32, 4};
    case ElementType::kFloat64:
    case ElementType::kComplex128: return {kDoubleData, WireType::kFixed64, 8};
    case ElementType::kInt64: return {kInt64Data, WireType::kVarint, 8};
    case ElementType::kUint32:
    case ElementType::kUint64: return {kUint64Data, WireType::kVarint, element_size(element)};
    default: return {kInt32Data, WireType::kVarint, element_size(element)};
  }
}

void require_amount(size_t present, size_t needed, std::string_view unit, ElementType element,
                    const Shape& shape) {
  if (present != needed) {
    fail(ErrorCode::kInvalidFile, "{} of shape {} needs {} {}, but it has {}", element, shape,
         needed, unit, present);
  }
}

Tensor load_strings(const TensorProto& proto, const Shape& shape) {
  std::vector<StringElement> strings;
  for (Fields fields(proto.message); const auto field = fields.next();) {
    if (field->tag() == kStringData) {
      const std::string_view string = field->string();
      strings.push_back({string.data(), string.size()});
    }
  }
  require_amount(strings.size(), element_count(shape), "strings", ElementType::kString, shape);
  return Tensor::of<StringElement>(strings, shape);
}

/// Floats that are packed in one run are the same bytes as raw data.
std::optional<Extent> sole_run_of_floats(const TensorProto& proto, ElementType element) {
  const TypedField typed = typed_field(element);
  std::optional<Extent> run;
  for (Fields fields(proto.message); const auto field = fields.next();) {
    if (field->tag() == typed.tag) {
      if (run || field->type() != WireType::kBytes || typed.wire_type == WireType::kVarint) {
        return std::nullopt;
      }
      run = field->bytes();
    }
  }
  return run;
}

Tensor load_numbers(const TensorProto& proto, ElementType element, const Shape& shape) {
  const TypedField typed = typed_field(element);
  const auto for_each_number = [&](FunctionRef<void(uint64_t)> visit) {
    for (Fields fields(proto.message); const auto field = fields.next();) {
      if (field->tag() == typed.tag) {
        field->for_each_number(typed.wire_type, visit);
      }
    }
  };
  // A number holds a byte's worth of 2- or 4-bit elements, but a single 6-bit one.
  const bool is_six_bits = element_info(element).bits == 6;
  const size_t count = element_count(shape);
  size_t present = 0;
  for_each_number([&](uint64_t) { ++present; });
  require_amount(present, is_six_bits ? count : packed_size(element, count) / typed.bytes,
                 "numbers", element, shape);

  Tensor tensor(element, shape);
  std::byte* next = tensor.raw();
  for_each_number([&](uint64_t bits) {
    if (element == ElementType::kBool) {
      bits = bits != 0;
    } else if (is_six_bits) {
      bits &= 0x3f;
    }
    std::memcpy(next, &bits, typed.bytes);
    next += typed.bytes;
  });
  if (!is_six_bits) {
    unpack(element, tensor.raw<uint8_t>(), count);
  }
  return tensor;
}

}  // namespace

TensorProto parse_tensor(Extent message) {
  TensorProto proto{.message = message};
  for (Fields fields(message); const auto field = fields.next();) {
    switch (field->tag()) {
      case kDims:
        field->for_each_number(WireType::kVarint,
                               [&](int64_t size) { proto.shape.push_back(size); });
        break;
      case kDataType: proto.element = field->integer(); break;
      case kSegment: proto.is_segment = true; break;
      case kName: proto.name = field->string(); break;
      case kRawData: proto.raw_data = field->bytes(); break;
      case kExternalData: proto.external_data.push_back(parse_key_and_value(field->bytes())); break;
      case kDataLocation: proto.is_external = field->integer() == 1; break;
    }
  }
  return proto;
}

Tensor TensorLoader::load(const TensorProto& proto) {
  if (proto.is_segment) {
    refuse("tensors that are stored in segments are not implemented");
  }
  const ElementType element = element_type_numbered(proto.element);
  const Shape& shape = proto.shape;
  if (element == ElementType::kString) {
    return load_strings(proto, shape);
  }
  const size_t size = packed_size(element, element_count(shape));
  if (proto.is_external && size > 0) {
    if (external_data_.open_count() >= kMostOpenFiles) {
      finish();
    }
    const auto bits = external_data_.find(proto.external_data, size);
    return bits ? load_later(element, shape, *bits) : Tensor();
  }
  const bool has_raw_data = proto.raw_data && proto.raw_data->size > 0;
  if (const auto bits = has_raw_data ? proto.raw_data : sole_run_of_floats(proto, element)) {
    require_amount(bits->size, size, "bytes", element, shape);
    return load_later(element, shape, *bits);
  }
  return load_numbers(proto, element, shape);
}

Tensor TensorLoader::load_later(ElementType element, const Shape& shape, Extent bits) {
  Tensor tensor(element, shape);
  // A huge page at a time, so that no two threads wait for the same page to be zeroed.
  const size_t step = kHugePage / element_size(element);
  const size_t total = tensor.size();
  for (size_t first = 0; first < total; first += step) {
    const size_t count = std::min(step, total - first);
    const Extent part{bits.contents, bits.offset + packed_size(element, first),
                      packed_size(element, count)};
    transfers_.push_back({tensor, first, count, part});
  }
  return tensor;
}

void TensorLoader::finish() {
  team_.for_each(std::ssize(transfers_), [&](int64_t index, int) {
    const auto& [tensor, first, count, bits] = transfers_[index];
    std::byte* destination = tensor.raw() + first * element_size(tensor.element());
    bits.contents->copy(bits.offset, {destination, bits.size});
    unpack(tensor.element(), reinterpret_cast<uint8_t*>(destination), count);
  });
  transfers_.clear();
  external_data_.close_all();
}

}  // namespace ferrule::onnx
