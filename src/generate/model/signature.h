#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "generate/model/config.h"
#include "graph/model.h"

namespace ferrule {

/// What the inputs and outputs of an exported decoder are for.
struct DecoderSignature {
  enum class Role {
    kTokens,         ///< [batch, width]
    kMask,           ///< [batch, past + width]
    kPositions,      ///< [batch, width]
    kCachePosition,  ///< [width]
    kUseCache,       ///< Chooses a branch of a merged model.
    kLogitsToKeep,   ///< 0 for all.
    kPast,
    kSource,       ///< What an encoder has made.
    kSourceMask,   ///< [batch, its length]
    kSourceCache,  ///< Keys or values of the source, which are made once.
    kOptional,     ///< It has an initializer.
  };

  struct Cache {
    size_t input;
    size_t output;
    Shape empty;  ///< For a batch of one with no past.
    size_t sequence_axis;
  };

  struct SourceCache {
    size_t input;
    std::string output;  ///< Of the graph that reads prompts, which may be another, or the encoder.
    Shape empty;
  };

  /// Throws if it is not that of a decoder, or has an input that Ferrule cannot feed.
  DecoderSignature(const Model& model, const DecoderConfig& config);

  bool has(Role role) const;

  std::vector<Role> roles;    ///< One for each input.
  std::vector<Cache> caches;  ///< None for the graph that reads only prompts.
  std::vector<SourceCache> source_caches;
  size_t logits;
};

/// Whether an output of Optimum's is the keys or the values of a source.
bool is_source_cache(std::string_view output);

/// The position of the port of this name. Throws if there is none.
size_t find_decoder_output(const Model& model, const std::string& name);

/// What an input other than the tokens, the past and the source must be, when `width` tokens follow
/// `past` others in each row.
Tensor describe_chunk(DecoderSignature::Role role, const Port& port, int64_t rows, int64_t past,
                      int64_t width);

}  // namespace ferrule
