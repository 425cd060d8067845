#include "cli/generation/language_model.h"

#include <fmt/core.h>

#include "cli/core/arguments.h"
#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/core/files.h"
#include "cli/core/hub.h"

namespace ferrule::cli {

void VariantArguments::add_options(Command& command) {
  command.options.push_back(
      {"--variant", "NAME",
       "Which of the folder's models, such as q4 (default: as suits the device)",
       set_text(variant)});
  command.options.push_back({"--weights", "int8|int4", "Quantise a float model as it loads",
                             [this](const std::string& text) {
                               weights = parse_choice(text, {"int8", "int4"});
                             }});
}

Option folder_argument(std::string& folder) {
  return {"FOLDER", "", "A folder with an ONNX language model, or hf:OWNER/REPO", set_text(folder),
          Option::kRequired};
}

LoadedLanguageModel::LoadedLanguageModel(const Environment& environment, const std::string& folder,
                                         const VariantArguments& variant,
                                         const SessionArguments& session) {
  const SessionOptions session_options = session.make();
  LanguageModelOptions options{variant.variant, variant.weights, &session_options};
  std::string path = folder;
  Json choice;
  if (folder.starts_with("hf:")) {
    choice = parse_library_json(choose_variant_json(list_hub_files(folder), options, folder));
    path = fetch_hub_files(folder, choice.at("files"));
    options.variant = choice.at("graph");
  } else if (std::ranges::count(folder, '/') == 1 &&
             !file_exists(folder.substr(0, folder.find('/') + 1)) && !folder.ends_with('/')) {
    fail("there is no folder \"{0}\". A model on the Hugging Face hub is \"hf:{0}\"", folder);
  }
  model = LanguageModel(environment, path, options);
  info = parse_library_json(model.json());
  const std::string reason = choice.is_null() ? info.at("variant_reason") : choice.at("reason");
  report_progress(fmt::format("variant {}{}: {}", info.at("variant").get<std::string>(),
                              variant.weights.empty() ? "" : " as " + variant.weights, reason));
}

}  // namespace ferrule::cli
