#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "media/audio/byte_source.h"
#include "media/audio/codec.h"
#include "media/audio/resampler.h"

namespace ferrule::media {

/// A WAV, FLAC, MP3 or Ogg file, which is read a piece at a time, as the samples that speech.h
/// takes.
class AudioFile {
 public:
  /// "-" is standard input. Throws `Error` with the cause, and without the file's name.
  explicit AudioFile(const std::string& path);

  /// How long it says that it is, if it does.
  std::optional<double> seconds() const { return seconds_; }

  /// Up to a second's worth, which is valid until the next call. Empty at the end.
  std::span<const float> read();

  /// After the end: how the file is cut off or damaged, or empty if it was whole.
  const std::string& damage() const { return damage_; }

 private:
  void note_end();

  std::string path_;
  ByteSource source_;
  std::unique_ptr<Codec> codec_;
  std::optional<double> seconds_;
  double seconds_read_ = 0;
  Codec::Piece waiting_;  // For the resampler of the last piece to give up what it holds.
  std::optional<Resampler> resampler_;
  bool has_ended_ = false;
  std::string damage_;
};

}  // namespace ferrule::media
