#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "generate/model/decoder.h"

namespace ferrule {

/// All that a folder's JSON files say. A size that none of them gives is 0.
struct DecoderConfig {
  DecoderSettings settings;
  int64_t layers = 0;
  int64_t heads = 0;
  int64_t cache_heads = 0;
  int64_t head_size = 0;
  /// Of the settings in its files that were left out.
  std::vector<std::string> warnings;

  // From genai_config.json alone.

  std::string graph_file;
  std::string encoder_file;
  /// What the graph calls an input or an output, by the file's word for it: "past_key_names".
  std::map<std::string, std::string> port_names;
  std::vector<std::string> providers;
  int threads = 0;
};

/// `files` are the paths in the folder that it may read.
DecoderConfig read_decoder_config(const std::string& folder, std::span<const std::string> files,
                                  std::span<const std::string> overlays);

}  // namespace ferrule
