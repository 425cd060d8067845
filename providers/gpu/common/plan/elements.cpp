#include "plan/elements.h"

#include "common/failure.h"
#include "language/functions.h"

namespace ferrule::gpu {
namespace {

struct ElementTraits {
  Type type;
  int bytes;
  int bits;
  bool is_signed;
};

ElementTraits traits_of(Element element) {
  switch (element) {
    case FERRULE_FLOAT32: return {Type::kF32, 4, 32, false};
    case FERRULE_FLOAT16: return {Type::kF32, 2, 16, false};
    case FERRULE_BOOL: return {Type::kBool, 1, 8, false};
    case FERRULE_INT4: return {Type::kI32, 1, 4, true};
    case FERRULE_UINT4: return {Type::kI32, 1, 4, false};
    case FERRULE_INT8: return {Type::kI32, 1, 8, true};
    case FERRULE_UINT8: return {Type::kI32, 1, 8, false};
    case FERRULE_INT16: return {Type::kI32, 2, 16, true};
    case FERRULE_UINT16: return {Type::kI32, 2, 16, false};
    case FERRULE_INT32: return {Type::kI32, 4, 32, true};
    case FERRULE_INT64: return {Type::kI64, 8, 64, true};
    default:
      throw Failure(FERRULE_UNSUPPORTED,
                    "it takes only float32, float16, bool, int32, int64 and narrower integers");
  }
}

// WGSL's own conversions of float16 may round either way, and may drop subnormal numbers.

constexpr uint32_t kRebias = (127 - 15) << 23;  // Between the exponents of float32 and float16.
constexpr uint32_t kHalfInfinity = 0x7c00;

Expr from_half(Expr bits) {
  const Expr magnitude = bits & 0x7fff;
  const Expr subnormal = reinterpret(Type::kU32, convert(Type::kF32, magnitude) * 0x1p-24);
  const Expr normal = (magnitude << 13) + choose(magnitude >= kHalfInfinity, 2 * kRebias, kRebias);
  return reinterpret(Type::kF32,
                     choose(magnitude < 0x400, subnormal, normal) | ((bits & 0x8000) << 16));
}

Expr to_half(Expr value) {
  const Expr magnitude = reinterpret(Type::kU32, abs(value));
  const Expr subnormal = convert(Type::kU32, round(min(abs(value), 1.0) * 0x1p24));
  const Expr normal = (magnitude - kRebias + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  const Expr code = choose(abs(value) < 0x1p-14, subnormal, min(normal, kHalfInfinity));
  return choose(is_nan(value), 0x7e00, code) | ((reinterpret(Type::kU32, value) >> 16) & 0x8000);
}

/// The element in the low bits of a word. The others may be anything.
Expr from_bits(Element element, Expr word) {
  const ElementTraits traits = traits_of(element);
  if (traits.bits == 32) {
    return reinterpret(traits.type, word);
  }
  if (traits.is_signed) {
    return reinterpret(Type::kI32, word << (32 - traits.bits)) >> (32 - traits.bits);
  }
  const Expr bits = word & ((1 << traits.bits) - 1);
  return element == FERRULE_FLOAT16 ? from_half(bits) : convert(traits.type, bits);
}

Expr buffer_of(const Memory& memory) {
  return {Type::kU32, Kernel::current().buffer(memory.use)};
}

}  // namespace

Type type_of(Element element) {
  return traits_of(element).type;
}

int bytes_of(Element element) {
  return traits_of(element).bytes;
}

Element widened(Element element) {
  if (bytes_of(element) >= 4) {
    return element;
  }
  return element == FERRULE_FLOAT16 ? FERRULE_FLOAT32 : FERRULE_INT32;
}

Expr decode(Element element, FunctionRef<Expr(Expr)> word_at, Expr index) {
  const int bytes = bytes_of(element);
  if (bytes == 8) {
    return Expr::wide(word_at(2 * index), word_at(2 * index + 1));
  }
  if (bytes == 4) {
    return from_bits(element, word_at(index));
  }
  const Expr word = word_at(index >> (bytes == 2 ? 1 : 2));
  return from_bits(element, word >> ((index & (4 / bytes - 1)) * (8 * bytes)));
}

Expr encode(Element element, Expr value) {
  const ElementTraits traits = traits_of(element);
  if (traits.bits < 8) {
    throw Failure(FERRULE_UNSUPPORTED, "it reads 4-bit integers, but does not make them");
  }
  if (traits.type == Type::kF32) {
    return element == FERRULE_FLOAT16 ? to_half(value) : reinterpret(Type::kU32, value);
  }
  const Expr word = convert(Type::kU32, value);
  return traits.bits < 32 ? word & ((1 << traits.bits) - 1) : word;
}

Expr fitted(Element element, Expr value) {
  value = convert(type_of(element), value);
  const bool fits = bytes_of(element) >= 4 || element == FERRULE_BOOL;
  return fits ? value : from_bits(element, encode(element, value));
}

Expr Memory::word(Expr index) const {
  return compute(Type::kU32, "$0[$1]", {buffer_of(*this), index});
}

void Memory::set_word(Expr index, Expr bits) const {
  emit(Statement::kStore, Type::kU32, "$0[$1] = $2", {buffer_of(*this), index, bits});
}

Expr Memory::load(Expr index) const {
  const auto word_at = [&](Expr position) { return word(position); };
  return decode(format, word_at, index);
}

void Memory::store(Expr index, Expr value) const {
  if (format == FERRULE_INT64) {
    set_word(2 * index, value.low());
    set_word(2 * index + 1, value.high());
  } else {
    set_word(index, encode(format, value));
  }
}

}  // namespace ferrule::gpu
