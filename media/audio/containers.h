#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "media/audio/byte_source.h"

// What the codecs do not tell about a file.

namespace ferrule::media {

struct FileLayout {
  /// Where its parts begin. Ogg files that have been joined make several.
  std::vector<int64_t> starts = {0};
  /// The size that a WAV file claims. Nothing if its writer could not know that, as with a pipe.
  std::optional<int64_t> wav_size;
  /// False if that, or the pages of an Ogg file, show that some of it is missing.
  bool is_whole = true;
};

FileLayout read_layout(const ByteSource& source);

/// False if it begins as another kind of file does, which may have MP3 frames among other things.
bool may_be_mp3(const ByteSource& source);

/// Whether it does so after any tag.
bool begins_with_mpeg_frame(const ByteSource& source);

/// Whether an MP3 file says how many frames it has. If not, its length is only a guess.
bool has_mp3_frame_count(const ByteSource& source);

/// The command that makes a WAV file of it.
std::string conversion_command(const std::string& path);

/// Why it could not be opened, in words for its user, given libsndfile's `complaint`.
std::string why_unreadable(const ByteSource& source, const std::string& path,
                           const std::string& complaint);

}  // namespace ferrule::media
