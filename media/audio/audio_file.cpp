#include "media/audio/audio_file.h"

#include <fmt/core.h>

#include <utility>

#include "ferrule/ferrule.hpp"
#include "media/audio/containers.h"

namespace ferrule::media {

AudioFile::AudioFile(const std::string& path) : path_(path), source_(path) {
  std::string complaint = "it has too few whole frames";
  // libsndfile would open such a file with a decoder that writes its doubts to standard error.
  if (!begins_with_mpeg_frame(source_)) {
    codec_ = open_with_sndfile(source_, complaint);
  }
  if (codec_ == nullptr && may_be_mp3(source_)) {
    codec_ = open_mp3(source_);
  }
  if (codec_ == nullptr) {
    throw Error(FERRULE_INVALID_FILE, why_unreadable(source_, path, complaint));
  }
  seconds_ = codec_->seconds();
}

std::span<const float> AudioFile::read() {
  std::span<const float> samples;
  while (samples.empty() && !has_ended_) {
    const bool has_waited = !waiting_.frames.empty();
    const Codec::Piece piece = has_waited ? std::exchange(waiting_, {}) : codec_->read();
    if (piece.frames.empty()) {
      note_end();
    } else if (has_waited || !resampler_) {
      resampler_.emplace(piece.rate, piece.channels);
    } else if (!resampler_->takes(piece.rate, piece.channels)) {
      waiting_ = piece;
    }
    const std::span<const float> frames = piece.frames.subspan(waiting_.frames.size());
    seconds_read_ +=
        frames.empty() ? 0 : static_cast<double>(frames.size()) / piece.channels / piece.rate;
    samples = resampler_ ? resampler_->convert(frames) : samples;
  }
  return samples;
}

void AudioFile::note_end() {
  constexpr int64_t kLongestHeadings = 4096;
  has_ended_ = true;
  if (seconds_read_ > 0) {
    if (!codec_->was_whole()) {
      damage_ =
          fmt::format("it is cut off or damaged: {:.1f} s of it could be read", seconds_read_);
    }
    return;
  }
  if (source_.size() > kLongestHeadings) {
    throw Error(FERRULE_INVALID_FILE,
                "it claims to have no samples, as when a recorder is stopped before it can finish "
                "the file. This may recover it: " +
                    conversion_command(path_));
  }
  throw Error(FERRULE_INVALID_FILE, codec_->was_whole() ? "it is empty of samples"
                                                        : "it is cut off before its first sample");
}

}  // namespace ferrule::media
