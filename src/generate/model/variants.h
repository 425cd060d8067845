#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule {

/// One of the models in a folder or a hub repository. Its paths are relative to that, with slashes.
struct ModelVariant {
  /// "fp32" or a suffix such as "q4" or "fp16"; or the sub-folder that has a genai_config.json.
  std::string name;
  /// Why it was chosen, and what else there is.
  std::string reason;
  /// Where its JSON files are. Empty for the top.
  std::string folder;
  /// One graph, or one for the prompt and one that takes a past.
  std::vector<std::string> graphs;
  /// The graph that reads the prompt for these, if there is one.
  std::string encoder;
  /// All that is needed to generate with it: the graphs, their data, settings and the tokenizer.
  std::vector<std::string> files;
};

/// Chooses by the files' names alone, so that a download can fetch just one variant. `wanted` is a
/// variant's name or the path of its graph, or empty for the one that suits `provider` ("cpu",
/// "cuda"...). If `for_quantizing`, float weights suit best. `subject` names the folder in errors.
ModelVariant choose_variant(std::span<const std::string> files, std::string_view wanted,
                            std::string_view provider, bool for_quantizing,
                            std::string_view subject);

}  // namespace ferrule
