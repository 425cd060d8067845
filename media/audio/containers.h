#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "media/audio/byte_source.h"

// What libsndfile does not tell about a file.

namespace ferrule::media {

/// Why it could not be opened, in words for its user, given libsndfile's `complaint`.
std::string why_unreadable(const ByteSource& source, const std::string& path,
                           const std::string& complaint);

/// The size that a WAV file claims. Nothing if its writer could not know that, as with a pipe.
std::optional<int64_t> declared_wav_size(const ByteSource& source);

/// Whether an MP3 file says how many frames it has. If not, its length is only a guess.
bool has_mp3_frame_count(const ByteSource& source);

/// Whether an Ogg file has the page that ends a stream, whole, at its end.
bool has_last_ogg_page(const ByteSource& source);

}  // namespace ferrule::media
