#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "media/audio/byte_source.h"
#include "media/audio/resampler.h"

struct sf_private_tag;

namespace ferrule::media {

/// A WAV, FLAC, MP3 or Ogg file, which is read a piece at a time, as the samples that speech.h
/// takes.
class AudioFile {
 public:
  /// "-" is standard input. Throws `Error` with the cause, and without the file's name.
  explicit AudioFile(const std::string& path);

  /// How long it says that it is, if it does.
  std::optional<double> seconds() const;

  /// About a second's worth, which is valid until the next call. Empty at the end.
  std::span<const float> read();

  /// After the end: how the file is cut off or damaged, or empty if it was whole.
  const std::string& damage() const { return damage_; }

 private:
  void note_end();

  ByteSource source_;
  std::unique_ptr<sf_private_tag, int (*)(sf_private_tag*)> file_;
  int format_ = 0;
  int rate_ = 0;
  int channels_ = 0;
  std::optional<int64_t> declared_frames_;
  int64_t frames_read_ = 0;
  std::optional<Resampler> resampler_;
  std::vector<float> frames_;
  bool has_ended_ = false;
  std::string damage_;
};

}  // namespace ferrule::media
