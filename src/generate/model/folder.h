#pragma once

#include <string>
#include <string_view>

#include "generate/model/variants.h"

namespace ferrule {

/// A variant, and the folder on disk that its paths are relative to.
struct LocalVariant {
  std::string root;
  ModelVariant variant;
};

/// `choose_variant` among the files below a folder. If `path` is a graph, that is the one wanted.
LocalVariant find_variant(const std::string& path, std::string_view wanted,
                          std::string_view provider, bool for_quantizing);

}  // namespace ferrule
