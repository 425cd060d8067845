#include "media/audio/audio_file.h"

#include <fmt/core.h>
#include <sndfile.h>
#include <unistd.h>

#include <algorithm>

#include "ferrule/ferrule.hpp"
#include "media/audio/containers.h"

namespace ferrule::media {

AudioFile::AudioFile(const std::string& path) : source_(path), file_(nullptr, sf_close) {
  SF_INFO info{};
  // It closes the descriptor that it is given if it fails, whatever it is told.
  file_.reset(sf_open_fd(dup(source_.descriptor()), SFM_READ, &info, SF_TRUE));
  if (file_ == nullptr) {
    throw Error(FERRULE_INVALID_FILE, why_unreadable(source_, path, sf_strerror(nullptr)));
  }
  format_ = info.format & SF_FORMAT_TYPEMASK;
  rate_ = info.samplerate;
  channels_ = info.channels;
  const bool is_guess = format_ == SF_FORMAT_MPEG ? !has_mp3_frame_count(source_)
                                                  : !source_.size() && !declared_wav_size(source_);
  if (!is_guess && info.frames != SF_COUNT_MAX) {
    declared_frames_ = info.frames;
  }
  resampler_.emplace(rate_, channels_);
  constexpr int kMostFloats = 1 << 18;
  frames_.resize(size_t{1} * std::min(rate_, kMostFloats / channels_) * channels_);
}

std::optional<double> AudioFile::seconds() const {
  return declared_frames_ ? std::optional(static_cast<double>(*declared_frames_) / rate_)
                          : std::nullopt;
}

std::span<const float> AudioFile::read() {
  std::span<const float> samples;
  while (samples.empty() && !has_ended_) {
    const sf_count_t count =
        sf_readf_float(file_.get(), frames_.data(), std::ssize(frames_) / channels_);
    frames_read_ += count;
    if (count == 0) {
      note_end();
    }
    samples = resampler_->convert(std::span(frames_).first(count * channels_));
  }
  return samples;
}

void AudioFile::note_end() {
  has_ended_ = true;
  // Some writers count the byte that pads the last chunk, or the heading, and do not write it.
  constexpr int64_t kForgivenBytes = 8;
  const std::optional<int64_t> wav_size = declared_wav_size(source_);
  const bool is_cut_off =
      frames_read_ < declared_frames_.value_or(0) ||
      (wav_size && source_.size() && *source_.size() + kForgivenBytes < *wav_size) ||
      (format_ == SF_FORMAT_OGG && !has_last_ogg_page(source_));
  if (frames_read_ == 0) {
    throw Error(FERRULE_INVALID_FILE,
                is_cut_off ? "it is cut off before its first sample" : "it is empty of samples");
  }
  if (is_cut_off || sf_error(file_.get()) != SF_ERR_NO_ERROR) {
    damage_ = fmt::format("it is cut off or damaged after {:.1f} s",
                          static_cast<double>(frames_read_) / rate_);
  }
}

}  // namespace ferrule::media
