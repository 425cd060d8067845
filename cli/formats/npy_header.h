#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule::cli {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// What precedes the elements in a .npy file.
struct NpyHeader {
  std::string type;  ///< As NumPy spells it: "<f4"
  bool fortran_order = false;
  std::vector<int64_t> shape;
};

/// Removes the header, of format version 1, 2 or 3, from the front of a file.
NpyHeader take_npy_header(std::string_view& file);

std::string encode_npy_header(const NpyHeader& header);

}  // namespace ferrule::cli
