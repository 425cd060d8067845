#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

namespace ferrule {

/// Numbered as in ONNX. In memory every element is a whole number of bytes that can be copied with
/// memcpy: one of under eight bits has a byte to itself (its bits low, the others zero), and a
/// string is a `StringElement`. So moving data needs nothing but the width.
enum class ElementType : uint8_t {
  kUndefined,
  kFloat32,
  kUint8,
  kInt8,
  kUint16,
  kInt16,
  kInt32,
  kInt64,
  kString,
  kBool,
  kFloat16,
  kFloat64,
  kUint32,
  kUint64,
  kComplex64,
  kComplex128,
  kBfloat16,
  kFloat8E4M3FN,
  kFloat8E4M3FNUZ,
  kFloat8E5M2,
  kFloat8E5M2FNUZ,
  kUint4,
  kInt4,
  kFloat4E2M1,
  kFloat8E8M0,
  kUint2,
  kInt2,
  kFloat6E2M3,
  kFloat6E3M2,
};

inline constexpr int kElementTypeCount = static_cast<int>(ElementType::kFloat6E3M2) + 1;

/// An element of a string tensor: text that the tensor's buffer keeps alive. Zero bytes are the
/// empty string. Laid out as `ferrule_string`.
struct StringElement {
  const char* data = nullptr;
  size_t size = 0;

  std::string_view view() const { return {data, size}; }
};

struct ElementInfo {
  const char* name;       ///< As NumPy and ml_dtypes spell it: "float32".
  const char* onnx_name;  ///< As in "tensor(float)".
  size_t bytes;           ///< In memory.
  int bits;               ///< In a file, where narrow elements are packed. 0 for strings.
};

const ElementInfo& element_info(ElementType type);

/// The type that ONNX gives this number. Refuses one that is unknown or undefined.
ElementType element_type_numbered(int64_t number);

inline size_t element_size(ElementType type) {
  return element_info(type).bytes;
}

std::string to_string(ElementType type);

/// The element type that C++ computes with as `T`. The narrow floats have none.
template <typename T>
inline constexpr ElementType kElementTypeOf = ElementType::kUndefined;
// clang-format off
template <> inline constexpr ElementType kElementTypeOf<float> = ElementType::kFloat32;
template <> inline constexpr ElementType kElementTypeOf<double> = ElementType::kFloat64;
template <> inline constexpr ElementType kElementTypeOf<int8_t> = ElementType::kInt8;
template <> inline constexpr ElementType kElementTypeOf<int16_t> = ElementType::kInt16;
template <> inline constexpr ElementType kElementTypeOf<int32_t> = ElementType::kInt32;
template <> inline constexpr ElementType kElementTypeOf<int64_t> = ElementType::kInt64;
template <> inline constexpr ElementType kElementTypeOf<uint8_t> = ElementType::kUint8;
template <> inline constexpr ElementType kElementTypeOf<uint16_t> = ElementType::kUint16;
template <> inline constexpr ElementType kElementTypeOf<uint32_t> = ElementType::kUint32;
template <> inline constexpr ElementType kElementTypeOf<uint64_t> = ElementType::kUint64;
template <> inline constexpr ElementType kElementTypeOf<bool> = ElementType::kBool;
template <> inline constexpr ElementType kElementTypeOf<StringElement> = ElementType::kString;
// clang-format on

/// A set of element types, which can be a template argument.
struct ElementSet {
  uint64_t mask = 0;

  constexpr ElementSet() = default;
  constexpr ElementSet(std::initializer_list<ElementType> types) {
    for (const ElementType type : types) {
      mask |= uint64_t{1} << static_cast<int>(type);
    }
  }

  constexpr bool has(ElementType type) const { return (mask >> static_cast<int>(type) & 1) != 0; }

  friend constexpr ElementSet operator|(ElementSet a, ElementSet b) {
    a.mask |= b.mask;
    return a;
  }
};

std::string to_string(ElementSet set);

inline constexpr ElementSet kFloat32Only = {ElementType::kFloat32};
inline constexpr ElementSet kFloats = {ElementType::kFloat32, ElementType::kFloat64};
inline constexpr ElementSet kIndices = {ElementType::kInt32, ElementType::kInt64};
inline constexpr ElementSet kSignedIntegers =
    kIndices | ElementSet{ElementType::kInt8, ElementType::kInt16};
inline constexpr ElementSet kUnsignedIntegers = {ElementType::kUint8, ElementType::kUint16,
                                                 ElementType::kUint32, ElementType::kUint64};
inline constexpr ElementSet kIntegers = kSignedIntegers | kUnsignedIntegers;
inline constexpr ElementSet kBytes = {ElementType::kInt8, ElementType::kUint8};
inline constexpr ElementSet kNumbers = kFloats | kIntegers;
inline constexpr ElementSet kBools = {ElementType::kBool};
inline constexpr ElementSet kStrings = {ElementType::kString};

/// Floats that are stored in under 32 bits and computed with as float32.
inline constexpr ElementSet kNarrowFloats = {
    ElementType::kFloat16,        ElementType::kBfloat16,   ElementType::kFloat8E4M3FN,
    ElementType::kFloat8E4M3FNUZ, ElementType::kFloat8E5M2, ElementType::kFloat8E5M2FNUZ,
    ElementType::kFloat8E8M0,     ElementType::kFloat6E2M3, ElementType::kFloat6E3M2,
    ElementType::kFloat4E2M1};
inline constexpr ElementSet kNarrowIntegers = {ElementType::kInt4, ElementType::kUint4,
                                               ElementType::kInt2, ElementType::kUint2};
inline constexpr ElementSet kAnyElement =
    kNumbers | kBools | kStrings | kNarrowFloats | kNarrowIntegers |
    ElementSet{ElementType::kComplex64, ElementType::kComplex128};

}  // namespace ferrule
