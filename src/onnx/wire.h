#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/file.h"
#include "support/function_ref.h"

// The protobuf wire format. protozero decodes the varints, but its message reader is not used: it
// cuts lengths to 32 bits, asserts on a wrong wire type, and needs all the bytes in memory.
// Whatever is malformed throws kInvalidFile.

namespace ferrule::onnx {

/// A run of bytes that may not have been read yet.
struct Extent {
  Contents* contents = nullptr;
  size_t offset = 0;
  size_t size = 0;

  std::string_view view() const { return size == 0 ? "" : contents->view(offset, size); }
};

enum class WireType { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

/// One field of a message. Each getter checks the wire type.
class Field {
 public:
  Field(uint64_t tag, WireType type, uint64_t number, Extent extent)
      : tag_(tag), type_(type), number_(number), extent_(extent) {}

  uint64_t tag() const { return tag_; }
  WireType type() const { return type_; }

  int64_t integer() const;
  float real() const;
  Extent bytes() const;
  std::string_view string() const { return bytes().view(); }

  /// Visits the bits of each number that this entry of a repeated field holds, packed or not.
  void for_each_number(WireType type, FunctionRef<void(uint64_t)> visit) const;

  void append_to(std::vector<int64_t>& integers) const;
  void append_to(std::vector<float>& reals) const;

 private:
  void expect(WireType type) const;

  uint64_t tag_;
  WireType type_;
  uint64_t number_;
  Extent extent_;
};

/// Steps through a message:
///
///     for (Fields fields(message); const auto field = fields.next();) { ... }
class Fields {
 public:
  explicit Fields(Extent message) : rest_(message) {}

  std::optional<Field> next();

 private:
  uint64_t take_varint();
  Extent take(uint64_t size);

  Extent rest_;
};

/// Reads a StringStringEntryProto.
std::pair<std::string, std::string> parse_key_and_value(Extent message);

}  // namespace ferrule::onnx
