#include <mpg123.h>
#include <unistd.h>

#include <new>

#include "media/audio/codec.h"
#include "media/audio/containers.h"

namespace ferrule::media {
namespace {

class Mp3Codec final : public Codec {
 public:
  explicit Mp3Codec(const ByteSource& source) : source_(source) {
    mpg123_init();
    handle_.reset(mpg123_new(nullptr, nullptr));
    if (handle_ == nullptr) {
      throw std::bad_alloc();
    }
    mpg123_param(handle_.get(), MPG123_ADD_FLAGS, MPG123_QUIET | MPG123_FORCE_FLOAT, 0);
    mpg123_param(handle_.get(), MPG123_RESYNC_LIMIT, -1, 0);
  }

  /// Any bytes have a frame's heading somewhere, but not several in step.
  bool start() {
    constexpr int kFramesTried = 12;
    constexpr int kFramesInStep = 4;
    int in_step = 0;
    int64_t expected = -1;
    rewind();
    for (int frame = 0; frame < kFramesTried && in_step < kFramesInStep; ++frame) {
      const int status = mpg123_framebyframe_next(handle_.get());
      mpg123_frameinfo info{};
      if ((status != MPG123_OK && status != MPG123_NEW_FORMAT) ||
          mpg123_info(handle_.get(), &info) != MPG123_OK) {
        break;
      }
      const int64_t position = mpg123_framepos(handle_.get());
      in_step = position == expected ? in_step + 1 : 1;
      expected = position + info.framesize;
    }
    if (in_step < kFramesInStep) {
      return false;
    }
    rewind();
    note_format();
    declared_frames_ = has_mp3_frame_count(source_) ? mpg123_length(handle_.get()) : 0;
    return true;
  }

  Piece read() override {
    while (true) {
      unsigned char* bytes = nullptr;
      size_t count = 0;
      off_t number = 0;
      const int status = mpg123_decode_frame(handle_.get(), &number, &bytes, &count);
      if (status == MPG123_NEW_FORMAT) {
        note_format();
      } else if (status != MPG123_OK) {
        has_failed_ = status != MPG123_DONE;
        return {};
      } else if (count > 0) {
        const std::span frames(reinterpret_cast<const float*>(bytes), count / sizeof(float));
        frames_read_ += std::ssize(frames) / channels_;
        return {frames, static_cast<int>(rate_), channels_};
      }
    }
  }

  std::optional<double> seconds() const override {
    return declared_frames_ > 0 ? std::optional(static_cast<double>(declared_frames_) / rate_)
                                : std::nullopt;
  }

  bool was_whole() const override { return !has_failed_ && frames_read_ >= declared_frames_; }

 private:
  void rewind() {
    lseek(source_.descriptor(), 0, SEEK_SET);
    mpg123_open_fd(handle_.get(), source_.descriptor());
  }

  void note_format() {
    int encoding = 0;
    mpg123_getformat(handle_.get(), &rate_, &channels_, &encoding);
  }

  const ByteSource& source_;
  std::unique_ptr<mpg123_handle, void (*)(mpg123_handle*)> handle_{nullptr, mpg123_delete};
  long rate_ = 1;
  int channels_ = 1;
  int64_t declared_frames_ = 0;
  int64_t frames_read_ = 0;
  bool has_failed_ = false;
};

}  // namespace

std::unique_ptr<Codec> open_mp3(const ByteSource& source) {
  auto codec = std::make_unique<Mp3Codec>(source);
  return codec->start() ? std::move(codec) : nullptr;
}

}  // namespace ferrule::media
