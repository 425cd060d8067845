#include "onnx/wire.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <protozero/varint.hpp>

#include "base/error.h"

namespace ferrule::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX files are read without swapping");

[[noreturn]] void fail_damaged(size_t offset, std::string_view what) {
  fail(ErrorCode::kInvalidFile, "it is damaged at byte {}: {}", offset, what);
}

/// Something runs past the end of `message`, which is how a broken download looks if that is also
/// the end of the file.
[[noreturn]] void fail_overrun(Extent message, uint64_t needed) {
  if (message.offset + message.size == message.contents->size()) {
    fail(ErrorCode::kInvalidFile, "it is cut off after {} bytes, and at least {} more are missing",
         message.contents->size(), needed - message.size);
  }
  fail_damaged(message.offset, "a field runs past the end of the one that holds it");
}

/// Takes a varint off the front of `bytes`, which are the start of `place`.
uint64_t decode_varint(std::string_view& bytes, Extent place) {
  const char* next = bytes.data();
  try {
    const uint64_t value = protozero::decode_varint(&next, next + bytes.size());
    bytes.remove_prefix(next - bytes.data());
    return value;
  } catch (const protozero::end_of_buffer_exception&) {
    fail_overrun(place, place.size + 1);
  } catch (const protozero::exception&) {
    fail_damaged(place.offset, "a number is too long");
  }
}

size_t width_of(WireType fixed) {
  return fixed == WireType::kFixed32 ? 4 : 8;
}

uint64_t decode_fixed(std::string_view bytes) {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  return bits;
}

float to_float(uint64_t bits) {
  return std::bit_cast<float>(static_cast<uint32_t>(bits));
}

}  // namespace

void Field::expect(WireType type) const {
  if (type_ != type) {
    fail_damaged(extent_.offset, text("field {} has the wrong type", tag_));
  }
}

int64_t Field::integer() const {
  expect(WireType::kVarint);
  return static_cast<int64_t>(number_);
}

float Field::real() const {
  expect(WireType::kFixed32);
  return to_float(number_);
}

Extent Field::bytes() const {
  expect(WireType::kBytes);
  return extent_;
}

void Field::for_each_number(WireType type, FunctionRef<void(uint64_t)> visit) const {
  if (type_ == type) {
    visit(number_);
    return;
  }
  std::string_view packed = string();
  if (type == WireType::kVarint) {
    while (!packed.empty()) {
      visit(decode_varint(packed, extent_));
    }
    return;
  }
  const size_t width = width_of(type);
  if (packed.size() % width != 0) {
    fail_damaged(extent_.offset, "a list ends in the middle of a number");
  }
  for (size_t offset = 0; offset < packed.size(); offset += width) {
    visit(decode_fixed(packed.substr(offset, width)));
  }
}

void Field::append_to(std::vector<int64_t>& integers) const {
  for_each_number(WireType::kVarint, [&](uint64_t bits) { integers.push_back(bits); });
}

void Field::append_to(std::vector<float>& reals) const {
  for_each_number(WireType::kFixed32, [&](uint64_t bits) { reals.push_back(to_float(bits)); });
}

uint64_t Fields::take_varint() {
  const size_t available = std::min<size_t>(rest_.size, protozero::max_varint_length);
  std::string_view bytes = rest_.contents->view(rest_.offset, available);
  const uint64_t value = decode_varint(bytes, rest_);
  take(available - bytes.size());
  return value;
}

Extent Fields::take(uint64_t size) {
  if (size > rest_.size) {
    fail_overrun(rest_, size);
  }
  const Extent taken{rest_.contents, rest_.offset, size};
  rest_.offset += size;
  rest_.size -= size;
  return taken;
}

std::optional<Field> Fields::next() {
  if (rest_.size == 0) {
    return std::nullopt;
  }
  const Extent start{rest_.contents, rest_.offset, 0};
  const uint64_t key = take_varint();
  const uint64_t tag = key >> 3;
  if (tag != 0) {
    switch (const auto type = static_cast<WireType>(key & 7)) {
      case WireType::kVarint: return Field(tag, type, take_varint(), start);
      case WireType::kBytes: return Field(tag, type, 0, take(take_varint()));
      case WireType::kFixed32:
      case WireType::kFixed64:
        return Field(tag, type, decode_fixed(take(width_of(type)).view()), start);
    }
  }
  fail_damaged(start.offset, "no field starts there");
}

std::pair<std::string, std::string> parse_key_and_value(Extent message) {
  enum { kKey = 1, kValue = 2 };
  std::pair<std::string, std::string> entry;
  for (Fields fields(message); const auto field = fields.next();) {
    switch (field->tag()) {
      case kKey: entry.first = field->string(); break;
      case kValue: entry.second = field->string(); break;
    }
  }
  return entry;
}

}  // namespace ferrule::onnx
