#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/logger.h"
#include "base/team.h"
#include "generate/model/config.h"

namespace ferrule {

/// What a session does to an exported graph before it optimises it.
struct Adaptation {
  DecoderConfig config;
  int weight_bits = 0;
  bool in_place = false;
  bool has_prompt_graph = false;
  std::shared_ptr<Logger> logger;

  void operator()(Model& model, Team& team) const;
};

/// Why a model that was to be adapted in place has stayed as it was exported, if it has.
std::optional<std::string> why_left_plain(const Model& model);

}  // namespace ferrule
