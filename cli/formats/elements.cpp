#include "cli/formats/elements.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <optional>

#include "cli/core/failure.h"
#include "cli/core/text.h"
#include "cli/formats/small_float.h"

namespace ferrule::cli {
namespace {

static_assert(std::endian::native == std::endian::little, "elements are the low bytes of a word");

/// An integer type's width, or 0 for another type.
struct IntegerType {
  int bits = 0;
  bool is_signed = false;
};

IntegerType integer_type(ferrule_element_type type) {
  switch (type) {
    case FERRULE_BOOL: return {1, false};
    case FERRULE_UINT2: return {2, false};
    case FERRULE_UINT4: return {4, false};
    case FERRULE_UINT8: return {8, false};
    case FERRULE_UINT16: return {16, false};
    case FERRULE_UINT32: return {32, false};
    case FERRULE_UINT64: return {64, false};
    case FERRULE_INT2: return {2, true};
    case FERRULE_INT4: return {4, true};
    case FERRULE_INT8: return {8, true};
    case FERRULE_INT16: return {16, true};
    case FERRULE_INT32: return {32, true};
    case FERRULE_INT64: return {64, true};
    default: return {};
  }
}

std::optional<uint64_t> encode_integer(IntegerType type, const Number& number) {
  const double real = to_double(number);
  const bool negative = real < 0;
  uint64_t bits = 0;
  if (std::holds_alternative<int64_t>(number)) {
    bits = static_cast<uint64_t>(std::get<int64_t>(number));
  } else if (std::holds_alternative<uint64_t>(number)) {
    bits = std::get<uint64_t>(number);
  } else if (real == std::trunc(real) && real > -0x1p63 && real < 0x1p64) {
    bits =
        negative ? static_cast<uint64_t>(static_cast<int64_t>(real)) : static_cast<uint64_t>(real);
  } else {
    return std::nullopt;
  }
  const uint64_t mask = UINT64_MAX >> (64 - type.bits);
  const uint64_t most = type.is_signed ? mask >> 1 : mask;
  if (negative ? !type.is_signed || ~bits > most : bits > most) {
    return std::nullopt;
  }
  return bits & mask;
}

std::optional<uint64_t> encode(ferrule_element_type type, const Number& number) {
  const double real = to_double(number);
  if (type == FERRULE_FLOAT64) {
    return std::bit_cast<uint64_t>(real);
  }
  if (type == FERRULE_FLOAT32) {
    const auto single = static_cast<float>(real);
    if (std::isinf(single) && std::isfinite(real)) {
      return std::nullopt;
    }
    return std::bit_cast<uint32_t>(single);
  }
  if (is_small_float(type)) {
    return encode_small_float(type, real);
  }
  if (!is_real(type)) {
    return std::nullopt;
  }
  return encode_integer(integer_type(type), number);
}

}  // namespace

double to_double(const Number& number) {
  return std::visit([](auto value) { return static_cast<double>(value); }, number);
}

bool is_floating(ferrule_element_type type) {
  return type == FERRULE_FLOAT32 || type == FERRULE_FLOAT64 || is_small_float(type);
}

bool is_integer(ferrule_element_type type) {
  return integer_type(type).bits > 1;
}

bool is_complex(ferrule_element_type type) {
  return type == FERRULE_COMPLEX64 || type == FERRULE_COMPLEX128;
}

bool is_real(ferrule_element_type type) {
  return integer_type(type).bits > 0 || is_floating(type);
}

Number get_element(const Value& tensor, size_t index) {
  const ferrule_element_type type = tensor.element_type();
  const size_t size = element_type_size(type);
  uint64_t bits = 0;
  std::memcpy(&bits, &tensor.bytes()[index * size], std::min(size, sizeof bits));
  if (type == FERRULE_FLOAT32) {
    return static_cast<double>(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  if (type == FERRULE_FLOAT64) {
    return std::bit_cast<double>(bits);
  }
  if (is_small_float(type)) {
    return decode_small_float(type, static_cast<uint32_t>(bits));
  }
  if (const IntegerType integer = integer_type(type); integer.is_signed) {
    return static_cast<int64_t>(bits << (64 - integer.bits)) >> (64 - integer.bits);
  }
  return bits;
}

void set_element(Value& tensor, size_t index, const Number& number) {
  const ferrule_element_type type = tensor.element_type();
  const std::optional<uint64_t> bits = encode(type, number);
  if (!bits) {
    fail("{} cannot hold {}", element_type_name(type),
         std::visit([](auto value) { return fmt::format("{}", value); }, number));
  }
  const size_t size = element_type_size(type);
  std::memcpy(&tensor.bytes()[index * size], &*bits, size);
}

std::string_view get_string(const Value& tensor, size_t index) {
  const ferrule_string element = tensor.data<ferrule_string>()[index];
  return {element.data, element.size};
}

Value convert(const Value& tensor, ferrule_element_type type) {
  Value result = Value::tensor(type, tensor.shape());
  for (size_t i = 0; i < tensor.element_count(); ++i) {
    set_element(result, i, get_element(tensor, i));
  }
  return result;
}

Value complex_as_pairs(const Value& tensor) {
  std::vector<int64_t> shape(tensor.shape().begin(), tensor.shape().end());
  shape.push_back(2);
  const bool single = tensor.element_type() == FERRULE_COMPLEX64;
  return Value::tensor(single ? FERRULE_FLOAT32 : FERRULE_FLOAT64, shape, tensor.bytes().data());
}

std::string describe_value(const Value& value) {
  switch (value.kind()) {
    case FERRULE_VALUE_TENSOR:
      return fmt::format("{} {}", element_type_name(value.element_type()),
                         format_shape(value.shape()));
    case FERRULE_VALUE_SEQUENCE: return fmt::format("sequence of {}", value.item_count());
    case FERRULE_VALUE_MAP: return fmt::format("map of {}", value.item(0).element_count());
    default: return "none";
  }
}

}  // namespace ferrule::cli
