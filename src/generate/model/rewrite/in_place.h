#pragma once

#include <cstddef>
#include <cstdint>

#include "base/team.h"
#include "generate/model/signature.h"

namespace ferrule {

/// The ports of a decoder whose cache grows in place. See ops/attention/cache.h.
///
/// For a model of speech, the last cache holds the scaled queries of its alignment heads. The
/// inputs after that have no outputs: they are the source's keys and values for each layer in turn,
/// as float32 [1, heads, length, size], named as in `EncodedSource`.
struct InPlacePorts {
  enum Input : size_t {
    kTokens,  ///< int64 [batch, width], padded on the right.
    kStarts,  ///< int64 [batch]: how many tokens each row had before these.
    kLast,    ///< int64 [batch, 1]: the token of each row that gets logits, in the flat `kTokens`.
    kFirstCache,  ///< float32 [batch, cache heads, capacity, size], as are all after it.
  };
  enum Output : size_t {
    kLogits,  ///< float32 [batch, 1, vocabulary]
    kFirstUpdatedCache,
  };
};

/// Turns an exported decoder into one with those ports, in which no shape depends on how many
/// tokens there have been. If `one_at_a_time`, the export was traced with a single new token, so
/// its mask says nothing of several. Throws, and leaves the model alone, unless it can show that
/// the two compute the same.
void rewrite_in_place(Model& model, const DecoderSignature& signature,
                      const DecoderSettings& settings, bool one_at_a_time, Team& team);

}  // namespace ferrule
