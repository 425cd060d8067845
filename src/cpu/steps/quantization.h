#pragma once

#include "cpu/kernel.h"
#include "kernels/quantization.h"

namespace ferrule::cpu {

/// Whether a scale or a zero point is known to be one for the whole tensor, or is left out.
inline bool has_one_value(const Value* value) {
  return value == nullptr || (value->type.shape && product(*value->type.shape) == 1);
}

inline bool is_int8(const Value* value) {
  return value->type.element == ElementType::kInt8;
}

inline bool is_bytes(const Value* value) {
  return is_int8(value) || value->type.element == ElementType::kUint8;
}

/// Whether the node is a QuantizeLinear from float32 to bytes, with one scale for all.
bool quantizes_to_bytes(const Node* node);

/// Whether it is a DequantizeLinear that goes the other way.
bool dequantizes_bytes(const Node* node);

/// A zero point among a step's inputs, or 0 if it is left out.
inline int32_t zero_point_at(const Call& call, size_t index, bool is_signed) {
  if (call.inputs[index] == nullptr) {
    return 0;
  }
  return is_signed ? int32_t{*call.input<int8_t>(index)} : int32_t{*call.input<uint8_t>(index)};
}

/// A scale among a step's inputs, and the zero point after it.
inline kernels::Quantization quantization_at(const Call& call, size_t index, bool is_signed) {
  return {*call.input(index), zero_point_at(call, index + 1, is_signed), is_signed};
}

}  // namespace ferrule::cpu
