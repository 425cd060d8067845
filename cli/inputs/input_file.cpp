#include "cli/inputs/input_file.h"

#include <memory>
#include <nlohmann/json.hpp>

#include "cli/core/failure.h"
#include "cli/core/files.h"
#include "cli/core/hub.h"
#include "cli/core/text.h"
#include "cli/core/unicode.h"
#include "cli/formats/json_values.h"
#include "cli/formats/npy.h"
#include "cli/formats/npy_header.h"
#include "cli/formats/npz.h"

namespace ferrule::cli {
namespace {

enum class Kind { kNpy, kNpz, kImage, kJson, kProto, kUnknown };

bool looks_like_json(std::string_view bytes) {
  try {
    const std::string text = decode_text_file(bytes);
    return trim(text).find_first_of("[{\"-0123456789/") == 0 || trim(text) == "true" ||
           trim(text) == "false" || trim(text) == "null";
  } catch (const Error&) {
    return false;
  }
}

Kind kind_of(std::string_view bytes, const std::string& extension) {
  if (bytes.starts_with(kNpyMagic)) {
    return Kind::kNpy;
  }
  if (bytes.starts_with("PK\3\4") || bytes.starts_with("PK\5\6")) {
    return Kind::kNpz;
  }
  // A TensorProto has no signature, and may happen to begin as a picture or JSON does.
  if (extension == ".pb") {
    return Kind::kProto;
  }
  if (media::looks_like_image(bytes)) {
    return Kind::kImage;
  }
  return extension == ".json" || looks_like_json(bytes) ? Kind::kJson : Kind::kUnknown;
}

InputEntry npy_entry(std::string bytes) {
  return {.read = [file = std::make_shared<const std::string>(std::move(bytes))](
                      const ferrule_port& input) { return read_npy(*file, input.element_type); }};
}

std::vector<InputEntry> npz_entries(std::string_view bytes) {
  std::vector<InputEntry> entries;
  for (ZipMember& array : read_npz(bytes)) {
    InputEntry& entry = entries.emplace_back(npy_entry(std::move(array.bytes)));
    entry.key = array.name;
  }
  return entries;
}

std::vector<InputEntry> json_entries(std::string_view bytes, const ferrule_port* target) {
  const auto root = std::make_shared<const Json>(parse_json(decode_text_file(bytes)));
  const auto entry = [&](const std::string& key, const Json& json) {
    return InputEntry{.key = key, .read = [root, part = &json](const ferrule_port& input) {
                        return value_from_json(*part, input);
                      }};
  };
  if (!root->is_object() || (target != nullptr && target->kind == FERRULE_VALUE_MAP)) {
    return {entry("", *root)};
  }
  std::vector<InputEntry> entries;
  for (auto member = root->begin(); member != root->end(); ++member) {
    entries.push_back(entry(member.key(), member.value()));
  }
  return entries;
}

InputEntry proto_entry(std::string_view bytes) {
  InputEntry entry{.key_is_a_hint = true};
  const auto tensor = std::make_shared<Value>(Value::from_proto(as_bytes(bytes), &entry.key));
  entry.read = [tensor](const ferrule_port&) { return std::move(*tensor); };
  return entry;
}

InputEntry unknown_entry(std::string_view bytes) {
  if (bytes.starts_with("version https://git-lfs")) {
    fail("it is a Git LFS pointer; fetch the real file with \"git lfs pull\"");
  }
  try {
    return proto_entry(bytes);
  } catch (const Error&) {
    fail("its content is not .npy, .npz, JSON, a TensorProto (.pb), or a PNG or JPEG image");
  }
}

std::vector<InputEntry> entries_of(std::string bytes, const std::string& extension,
                                   const ferrule_port* target, const ImageArguments& image) {
  if (bytes.empty()) {
    fail("it is empty");
  }
  switch (kind_of(bytes, extension)) {
    case Kind::kNpy: return {npy_entry(std::move(bytes))};
    case Kind::kNpz: return npz_entries(bytes);
    case Kind::kJson: return json_entries(bytes, target);
    case Kind::kProto: return {proto_entry(bytes)};
    case Kind::kImage:
      return {{.read = [file = std::move(bytes), image](const ferrule_port& input) {
        return read_image(file, input, image);
      }}};
    default: return {unknown_entry(bytes)};
  }
}

}  // namespace

bool is_unnamed(const InputEntry& entry) {
  return entry.key.empty() || (entry.key.starts_with("arr_") && to_integer(entry.key.substr(4)));
}

std::vector<InputEntry> open_input_file(const std::string& path, const ferrule_port* target,
                                        const ImageArguments& image) {
  std::string bytes = read_file(locate(path));
  const std::string name = display_name(path);
  std::vector<InputEntry> entries =
      within(name, [&] { return entries_of(std::move(bytes), extension_of(path), target, image); });
  for (InputEntry& entry : entries) {
    entry.origin = entry.key.empty() ? name : fmt::format("{} (\"{}\")", name, entry.key);
  }
  return entries;
}

}  // namespace ferrule::cli
