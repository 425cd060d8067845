#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ferrule::cli {

struct ZipMember {
  std::string name;
  std::string bytes;
};

/// The files of an archive, stored or deflated, with their checksums checked.
std::vector<ZipMember> read_zip(std::string_view archive);

/// An archive of stored files, whose names are UTF-8. The same members give the same bytes.
std::string encode_zip(const std::vector<ZipMember>& members);

}  // namespace ferrule::cli
