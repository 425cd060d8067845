#include "cli/formats/labels.h"

#include <nlohmann/json.hpp>

#include "cli/core/failure.h"
#include "cli/core/files.h"
#include "cli/core/hub.h"
#include "cli/core/json.h"
#include "cli/core/text.h"
#include "cli/core/unicode.h"

namespace ferrule::cli {
namespace {

std::vector<std::string> labels_from_lines(std::string_view text) {
  std::vector<std::string> labels;
  for (const std::string_view line : split(text, "\r\n")) {
    if (!trim(line).empty()) {
      labels.emplace_back(trim(line));
    }
  }
  return labels;
}

/// Keras gives each class as [identifier, name].
std::string label_from(const Json& json) {
  const Json& name = json.is_array() && !json.empty() ? json.back() : json;
  if (!name.is_string() && !name.is_number()) {
    fail("expected a label, but found {}", excerpt(json));
  }
  return name.is_string() ? name.get<std::string>() : format_json(name);
}

std::vector<std::string> labels_from_json(const Json& root) {
  const Json& json = root.contains("id2label") ? root.at("id2label") : root;
  if (!json.is_structured()) {
    fail("expected a list of labels, but found {}", excerpt(json));
  }
  std::vector<std::string> labels(json.size());
  std::vector<bool> seen(json.size());
  int64_t position = 0;
  for (auto entry = json.begin(); entry != json.end(); ++entry, ++position) {
    const std::optional<int64_t> index = json.is_array() ? position : to_integer(entry.key());
    if (!index) {
      fail("{}the key \"{}\" is not a class number",
           &json == &root ? "it has no \"id2label\", and " : "", entry.key());
    }
    if (*index < 0 || *index >= std::ssize(labels) || seen[*index]) {
      fail("its {} classes are not numbered 0 to {}: one is \"{}\"", labels.size(),
           labels.size() - 1, entry.key());
    }
    seen[*index] = true;
    labels[*index] = label_from(entry.value());
  }
  return labels;
}

/// A line of text may begin with a bracket too, as "[PAD]" does.
bool is_json_list_or_object(std::string_view text) {
  text = trim(text);
  return (text.starts_with('{') || text.starts_with('[')) &&
         trim(text.substr(1)).find_first_of("\"'[]}") == 0;
}

}  // namespace

std::vector<std::string> read_labels(const std::string& path) {
  const std::string bytes = read_file(locate(path));
  return within(display_name(path), [&] {
    const std::string text = decode_text_file(bytes);
    std::vector<std::string> labels = extension_of(path) == ".json" || is_json_list_or_object(text)
                                          ? labels_from_json(parse_json(text))
                                          : labels_from_lines(text);
    if (labels.empty()) {
      fail("it holds no labels");
    }
    return labels;
  });
}

}  // namespace ferrule::cli
