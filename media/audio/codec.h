#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "media/audio/byte_source.h"

namespace ferrule::media {

/// Decodes a recording piece by piece.
class Codec {
 public:
  /// The rate and the channels may change between pieces, as where files have been joined.
  struct Piece {
    std::span<const float> frames;  ///< Interleaved, and valid until the next. Empty at the end.
    int rate = 0;
    int channels = 0;
  };

  virtual ~Codec() = default;

  virtual Piece read() = 0;

  /// How long the file says that it is, if it does.
  virtual std::optional<double> seconds() const = 0;

  /// After the end: whether nothing was missing or damaged.
  virtual bool was_whole() const = 0;
};

/// For the formats of libsndfile but MP3, whose length it would guess, and stop there. Null if it
/// cannot, and then says why. The source must outlive a codec.
std::unique_ptr<Codec> open_with_sndfile(const ByteSource& source, std::string& complaint);

/// Null unless a run of MP3 frames comes near the start, after any tag.
std::unique_ptr<Codec> open_mp3(const ByteSource& source);

}  // namespace ferrule::media
