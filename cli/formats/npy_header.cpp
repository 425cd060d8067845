#include "cli/formats/npy_header.h"

#include "cli/core/failure.h"
#include "cli/core/text.h"

namespace ferrule::cli {
namespace {

[[noreturn]] void fail_damaged(std::string_view key) {
  fail("the .npy header is damaged: it has no valid '{}'", key);
}

/// What follows `key:` in the header, which is a Python dictionary.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const size_t colon = dictionary.find(':', dictionary.find(key));
  const std::string_view value =
      colon == std::string_view::npos ? "" : trim(dictionary.substr(colon + 1));
  if (value.empty()) {
    fail_damaged(key);
  }
  return value;
}

std::string parse_type(std::string_view value) {
  if (value.starts_with('[')) {
    fail("it is a structured array; save each field as an array of its own");
  }
  const size_t end = value.find(value.front(), 1);
  if ((value.front() != '\'' && value.front() != '"') || end == std::string_view::npos) {
    fail_damaged("descr");
  }
  return std::string(value.substr(1, end - 1));
}

bool parse_order(std::string_view value) {
  if (!value.starts_with("True") && !value.starts_with("False")) {
    fail_damaged("fortran_order");
  }
  return value.starts_with("True");
}

std::vector<int64_t> parse_shape(std::string_view value) {
  const size_t end = value.find(')');
  if (!value.starts_with('(') || end == std::string_view::npos) {
    fail_damaged("shape");
  }
  std::vector<std::string_view> parts = split(value.substr(1, end - 1), ",");
  if (trim(parts.back()).empty()) {
    parts.pop_back();
  }
  std::vector<int64_t> shape;
  for (const std::string_view part : parts) {
    const auto size = to_integer(part.substr(0, part.find('L')));  // Python 2 wrote "3L".
    if (!size || *size < 0) {
      fail_damaged("shape");
    }
    shape.push_back(*size);
  }
  return shape;
}

std::string_view take(std::string_view& file, size_t size) {
  if (file.size() < size) {
    fail("the .npy file is cut off in its header");
  }
  const std::string_view taken = file.substr(0, size);
  file.remove_prefix(size);
  return taken;
}

}  // namespace

NpyHeader take_npy_header(std::string_view& file) {
  if (!file.starts_with(kNpyMagic)) {
    fail("not a .npy file, as numpy.save writes");
  }
  take(file, kNpyMagic.size());
  const int version = static_cast<unsigned char>(take(file, 2)[0]);
  if (version < 1 || version > 3) {
    fail("the .npy format has versions 1 to 3, and this is {}", version);
  }
  size_t length = 0;
  for (int i = 0; i < (version == 1 ? 2 : 4); ++i) {
    length |= size_t{static_cast<unsigned char>(take(file, 1)[0])} << (8 * i);
  }
  const std::string_view dictionary = take(file, length);
  return {parse_type(value_of(dictionary, "descr")),
          parse_order(value_of(dictionary, "fortran_order")),
          parse_shape(value_of(dictionary, "shape"))};
}

std::string encode_npy_header(const NpyHeader& header) {
  constexpr size_t kAlignment = 64;
  constexpr size_t kPreamble = kNpyMagic.size() + 4;

  std::string sizes;
  for (const int64_t size : header.shape) {
    sizes += fmt::format("{}, ", size);
  }
  std::string dictionary = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({})}}",
                                       header.type, header.fortran_order ? "True" : "False", sizes);
  dictionary.append(kAlignment - 1 - (kPreamble + dictionary.size()) % kAlignment, ' ') += '\n';
  return std::string(kNpyMagic) + '\1' + '\0' + static_cast<char>(dictionary.size() & 0xFF) +
         static_cast<char>(dictionary.size() >> 8) + dictionary;
}

}  // namespace ferrule::cli
