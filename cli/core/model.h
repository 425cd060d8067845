#pragma once

#include <string>
#include <vector>

#include "cli/core/command.h"
#include "ferrule/ferrule.hpp"

namespace ferrule::cli {

/// The MODEL argument.
Option model_argument(std::string& name);

/// --provider
Option provider_option(std::vector<std::string>& providers);

/// The model that an argument names: a path, "-", or "hf:OWNER/REPO[/FILE]".
class ModelFile {
 public:
  explicit ModelFile(const std::string& name);
  ModelFile(ModelFile&&) = delete;

  const Source& source() const { return source_; }

 private:
  std::string bytes_;  // Those of a stream, which `source_` refers to.
  Source source_{nullptr};
};

/// An environment with the threads and the verbosity that the user asked for.
Environment make_environment(const CommonOptions& common);

SessionOptions make_session_options(const std::vector<std::string>& providers);

/// "float32 [batch,3,224,224]"
std::string describe_port(const ferrule_port& port);

}  // namespace ferrule::cli
