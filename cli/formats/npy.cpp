#include "cli/formats/npy.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "cli/core/failure.h"
#include "cli/core/text.h"
#include "cli/core/unicode.h"
#include "cli/formats/elements.h"
#include "cli/formats/npy_header.h"

namespace ferrule::cli {
namespace {

struct NumpyType {
  std::string_view code;
  ferrule_element_type type;
};

constexpr std::array<NumpyType, 14> kNumpyTypes = {{
    {"b1", FERRULE_BOOL},
    {"i1", FERRULE_INT8},
    {"i2", FERRULE_INT16},
    {"i4", FERRULE_INT32},
    {"i8", FERRULE_INT64},
    {"u1", FERRULE_UINT8},
    {"u2", FERRULE_UINT16},
    {"u4", FERRULE_UINT32},
    {"u8", FERRULE_UINT64},
    {"f2", FERRULE_FLOAT16},
    {"f4", FERRULE_FLOAT32},
    {"f8", FERRULE_FLOAT64},
    {"c8", FERRULE_COMPLEX64},
    {"c16", FERRULE_COMPLEX128},
}};

/// Empty for strings and for the types that NumPy lacks.
std::string_view code_of(ferrule_element_type type) {
  for (const NumpyType& known : kNumpyTypes) {
    if (known.type == type) {
      return known.code;
    }
  }
  return {};
}

bool numpy_lacks(ferrule_element_type type) {
  return is_real(type) && code_of(type).empty();
}

/// How a file stores an element.
struct Storage {
  ferrule_element_type type;
  size_t size;
  size_t word;  ///< The bytes that the byte order applies to. For strings, those of a character.
};

Storage storage_of(std::string_view code, ferrule_element_type wanted) {
  for (const NumpyType& known : kNumpyTypes) {
    if (known.code == code) {
      const size_t size = element_type_size(known.type);
      return {known.type, size, is_complex(known.type) ? size / 2 : size};
    }
  }
  const char kind = code.empty() ? '?' : code.front();
  const auto count = static_cast<size_t>(code.empty() ? 0 : to_integer(code.substr(1)).value_or(0));
  if ((kind == 'U' || kind == 'S') && count >= 1 && count <= INT32_MAX) {
    const size_t word = kind == 'U' ? 4 : 1;
    return {FERRULE_STRING, count * word, word};
  }
  if ((kind == 'V' || code == "f1") && numpy_lacks(wanted) && count == element_type_size(wanted)) {
    return {wanted, count, count};
  }
  if (kind == 'O') {
    fail("it holds pickled Python objects; save it with a plain type, as in array.astype(str)");
  }
  fail("its NumPy type \"{}\" has no counterpart in ONNX", code);
}

size_t count_elements(const NpyHeader& header, size_t element_size, size_t available) {
  double count = 1;
  for (const int64_t size : header.shape) {
    count = size == 0 ? 0 : count * static_cast<double>(size);
  }
  const double needed = count * static_cast<double>(element_size);
  if (needed > static_cast<double>(available)) {
    fail("the .npy file is cut off: shape {} needs {:.0f} bytes, and there are {}",
         format_shape(header.shape), needed, available);
  }
  return static_cast<size_t>(count);
}

std::string from_fortran_order(std::string_view data, std::span<const int64_t> shape, size_t size) {
  std::string result(data.size(), '\0');
  for (size_t from = 0; from * size < data.size(); ++from) {
    size_t rest = from;
    size_t to = 0;
    for (const int64_t extent : shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&result[to * size], &data[from * size], size);
  }
  return result;
}

std::string swap_bytes(std::string_view data, size_t word) {
  std::string result(data);
  for (size_t at = 0; at < result.size(); at += word) {
    std::reverse(&result[at], &result[at] + word);
  }
  return result;
}

/// Strings have a fixed width, and are padded with zeros.
Value read_strings(std::string_view data, std::span<const int64_t> shape, Storage storage) {
  std::vector<std::string> strings(data.size() / storage.size);
  for (std::string& text : strings) {
    for (size_t at = 0; at < storage.size; at += storage.word) {
      if (storage.word == 1) {
        text += data[at];
      } else {
        char32_t character = 0;
        std::memcpy(&character, &data[at], sizeof character);
        append_character(text, character);
      }
    }
    text.erase(text.find_last_not_of('\0') + 1);
    data.remove_prefix(storage.size);
  }
  return Value::strings(shape, strings);
}

/// Text is saved as NumPy's str, and anything that is not UTF-8 as its bytes.
std::string encode_strings(const Value& tensor, NpyHeader header) {
  std::vector<std::string> strings;
  for (size_t i = 0; i < tensor.element_count(); ++i) {
    strings.emplace_back(get_string(tensor, i));
  }
  const size_t word = std::all_of(strings.begin(), strings.end(), is_utf8) ? sizeof(char32_t) : 1;
  size_t size = word;
  for (std::string& text : strings) {
    if (word > 1) {
      std::string wide;
      for (std::string_view rest = text; !rest.empty();) {
        const char32_t character = take_character(rest).value_or(0);
        wide.append(reinterpret_cast<const char*>(&character), word);
      }
      text = std::move(wide);
    }
    size = std::max(size, text.size());
  }
  header.type = fmt::format("{}{}", word == 1 ? "|S" : "<U", size / word);
  std::string file = encode_npy_header(header);
  for (const std::string& text : strings) {
    file.append(text).append(size - text.size(), '\0');
  }
  return file;
}

}  // namespace

Value read_npy(std::string_view file, ferrule_element_type wanted) {
  const NpyHeader header = take_npy_header(file);
  const bool has_order = header.type.find_first_of("<>|=") == 0;
  const Storage storage = storage_of(header.type.substr(has_order ? 1 : 0), wanted);

  std::string_view data =
      file.substr(0, count_elements(header, storage.size, file.size()) * storage.size);
  std::string rearranged;
  if (header.fortran_order) {
    data = rearranged = from_fortran_order(data, header.shape, storage.size);
  }
  if (header.type.starts_with('>')) {
    data = rearranged = swap_bytes(data, storage.word);
  }
  if (storage.type == FERRULE_STRING) {
    return read_strings(data, header.shape, storage);
  }

  Value tensor = Value::tensor(storage.type, header.shape, data.data());
  if (storage.type == FERRULE_BOOL) {
    for (std::byte& flag : tensor.bytes()) {
      flag = static_cast<std::byte>(flag != std::byte{0});
    }
  }
  if (numpy_lacks(wanted) && is_real(storage.type) && storage.type != wanted) {
    return convert(tensor, wanted);
  }
  return tensor;
}

std::string encode_npy(const Value& tensor) {
  const ferrule_element_type type = tensor.element_type();
  if (numpy_lacks(type)) {
    return encode_npy(convert(tensor, is_floating(type) ? FERRULE_FLOAT32 : FERRULE_INT8));
  }
  NpyHeader header{.shape = {tensor.shape().begin(), tensor.shape().end()}};
  if (type == FERRULE_STRING) {
    return encode_strings(tensor, header);
  }
  header.type = fmt::format("{}{}", element_type_size(type) == 1 ? '|' : '<', code_of(type));
  const std::span<const std::byte> bytes = tensor.bytes();
  return encode_npy_header(header).append(reinterpret_cast<const char*>(bytes.data()),
                                          bytes.size());
}

}  // namespace ferrule::cli
