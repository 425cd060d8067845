#include "cli/formats/npz.h"

#include <set>

#include "cli/core/failure.h"
#include "cli/core/files.h"
#include "cli/core/unicode.h"
#include "cli/formats/npy.h"

namespace ferrule::cli {
namespace {

constexpr std::string_view kSuffix = ".npy";

void add_members(const std::string& key, const Value& value, std::vector<ZipMember>& members) {
  if (value.is_tensor()) {
    members.push_back({repair_utf8(key).append(kSuffix), encode_npy(value)});
  } else if (value.kind() == FERRULE_VALUE_MAP) {
    add_members(key + "/keys", value.item(0), members);
    add_members(key + "/values", value.item(1), members);
  } else {
    for (size_t i = 0; i < value.item_count(); ++i) {
      add_members(fmt::format("{}/{}", key, i), value.item(i), members);
    }
  }
}

}  // namespace

std::vector<ZipMember> read_npz(std::string_view file) {
  std::vector<ZipMember> arrays = read_zip(file);
  // What archivers add: entries for folders, and the Finder's notes.
  std::erase_if(arrays, [](const ZipMember& member) {
    return member.name.ends_with('/') || member.name.starts_with("__MACOSX/");
  });
  for (ZipMember& array : arrays) {
    if (extension_of(array.name) != kSuffix) {
      fail("not a .npz file, as numpy.savez writes: it holds \"{}\"", array.name);
    }
    array.name.resize(array.name.size() - kSuffix.size());
  }
  return arrays;
}

std::string encode_npz(std::span<const std::string> names, std::span<const Value> values) {
  std::vector<ZipMember> members;
  for (size_t i = 0; i < names.size(); ++i) {
    add_members(names[i], values[i], members);
  }
  std::set<std::string_view> taken;
  for (const ZipMember& member : members) {
    if (!taken.insert(member.name).second) {
      fail("two outputs would both be saved as \"{}\"; choose one with --select", member.name);
    }
  }
  return encode_zip(members);
}

}  // namespace ferrule::cli
