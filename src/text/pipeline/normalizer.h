#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "text/files/spec.h"

namespace ferrule {

/// Rewrites text before it is split: case, accents, Unicode's normal forms.
class Normalizer {
 public:
  using Step = std::function<std::string(std::string_view)>;

  explicit Normalizer(const Spec& spec);

  std::string apply(std::string_view text) const;

 private:
  std::vector<Step> steps_;
};

}  // namespace ferrule
