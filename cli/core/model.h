#pragma once

#include <string>
#include <vector>

#include "cli/core/command.h"
#include "ferrule/ferrule.hpp"

namespace ferrule::cli {

/// MODEL, and the options that cut a slice of it.
struct ModelArguments {
  std::string name;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
};

/// MODEL becomes the first positional argument.
void add_model_options(Command& command, ModelArguments& arguments);

/// The model that an argument names: a path, "-", or "hf:OWNER/REPO[/FILE]".
class ModelFile {
 public:
  explicit ModelFile(const ModelArguments& arguments);
  ModelFile(ModelFile&&) = delete;

  const Source& source() const { return source_; }

 private:
  std::string bytes_;  // Those of a stream, which `source_` refers to.
  Source source_{nullptr};
};

/// An environment with the threads and the verbosity that the user asked for.
Environment make_environment(const CommonOptions& common);

/// "float32 [batch,3,224,224]"
std::string describe_port(const ferrule_port& port);

}  // namespace ferrule::cli
