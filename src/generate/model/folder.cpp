#include "generate/model/folder.h"

#include <vector>

#include "base/ascii.h"
#include "base/error.h"
#include "base/file.h"

namespace ferrule {
namespace {

/// As in "onnx/cpu_and_mobile/cpu-int4/model.onnx".
constexpr int kMostFolderLevels = 3;

void list_below(const std::string& root, const std::string& prefix, int levels,
                std::vector<std::string>& files) {
  for (const std::string& name : folder_entries(text("{}/{}", root, prefix))) {
    if (name.starts_with('.')) {
      continue;
    }
    if (is_regular_file(text("{}/{}{}", root, prefix, name))) {
      files.push_back(prefix + name);
    } else if (levels > 0) {
      list_below(root, text("{}{}/", prefix, name), levels - 1, files);
    }
  }
}

bool has_settings(const std::string& folder) {
  return is_regular_file(folder + "/config.json") || is_regular_file(folder + "/genai_config.json");
}

}  // namespace

LocalVariant find_variant(const std::string& path, std::string_view wanted,
                          std::string_view provider, bool for_quantizing) {
  if (!real_path(path)) {
    fail(ErrorCode::kNotFound, "there is no file or folder \"{}\"", path);
  }
  const bool is_file = is_regular_file(path);
  const bool is_graph = is_file && lower_case(path).ends_with(".onnx");
  std::string root = is_file ? folder_of(path) : path;
  std::string graph(file_name_of(path));
  // Graphs are often in a folder "onnx", below the settings.
  if (const std::string real = real_path(root).value_or(root);
      !has_settings(root) && has_settings(folder_of(real)) &&
      (is_graph || equal_ignoring_case(file_name_of(real), "onnx"))) {
    graph = text("{}/{}", file_name_of(real), graph);
    root = folder_of(real);
  }
  std::vector<std::string> files;
  if (is_file && !is_graph && !lower_case(path).ends_with(".json")) {
    files.push_back(graph);  // Weights in another format, for which there is advice.
  } else {
    list_below(root, "", kMostFolderLevels, files);
  }
  return {root, choose_variant(files, is_graph ? graph : wanted, provider, for_quantizing, root)};
}

}  // namespace ferrule
