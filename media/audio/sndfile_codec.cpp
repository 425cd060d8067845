#include <sndfile.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "media/audio/codec.h"
#include "media/audio/containers.h"

namespace ferrule::media {
namespace {

/// Some of a file's bytes, which libsndfile takes for a whole file.
struct FilePart {
  int descriptor = -1;
  int64_t begin = 0;
  int64_t size = 0;
  int64_t position = 0;

  SNDFILE* open(SF_INFO& info) {
    SF_VIRTUAL_IO access{
        .get_filelen = [](void* self) -> sf_count_t { return of(self).size; },
        .seek = [](sf_count_t offset, int from, void* self) { return of(self).seek(offset, from); },
        .read = [](void* to, sf_count_t count, void* self) { return of(self).read(to, count); },
        .tell = [](void* self) -> sf_count_t { return of(self).position; }};
    return sf_open_virtual(&access, SFM_READ, &info, this);
  }

  static FilePart& of(void* self) { return *static_cast<FilePart*>(self); }

  sf_count_t seek(int64_t offset, int from) {
    const int64_t origin = from == SEEK_CUR ? position : from == SEEK_END ? size : 0;
    return position = std::clamp(offset, -origin, size - origin) + origin;
  }

  sf_count_t read(void* to, int64_t count) {
    const ssize_t got = pread(descriptor, to, std::min(count, size - position), begin + position);
    position += std::max<ssize_t>(got, 0);
    return std::max<ssize_t>(got, 0);
  }
};

class SndfileCodec final : public Codec {
 public:
  explicit SndfileCodec(const ByteSource& source) : source_(source), layout_(read_layout(source)) {
    open_next_part();
  }

  bool is_usable() const {
    return file_ != nullptr && (info_.format & SF_FORMAT_TYPEMASK) != SF_FORMAT_MPEG;
  }

  Piece read() override {
    constexpr int kMostFloats = 1 << 16;
    while (file_ != nullptr) {
      frames_.resize(kMostFloats);
      const sf_count_t count = sf_readf_float(
          file_.get(), frames_.data(), std::min(kMostFloats / info_.channels, info_.samplerate));
      frames_read_ += count;
      if (count > 0) {
        return {std::span(frames_).first(count * info_.channels), info_.samplerate, info_.channels};
      }
      // The size of a WAV file tells better than its frames, which for some codecs are a guess.
      const bool is_short =
          !(layout_.wav_size && source_.size()) && seconds() && frames_read_ < info_.frames;
      layout_.is_whole &= !is_short && sf_error(file_.get()) == SF_ERR_NO_ERROR;
      open_next_part();
    }
    return {};
  }

  std::optional<double> seconds() const override {
    const bool is_known = info_.frames != SF_COUNT_MAX && layout_.starts.size() == 1 &&
                          (source_.size() || layout_.wav_size);
    return is_known ? std::optional(static_cast<double>(info_.frames) / info_.samplerate)
                    : std::nullopt;
  }

  bool was_whole() const override { return layout_.is_whole; }

 private:
  void open_next_part() {
    file_.reset();
    const std::vector<int64_t>& starts = layout_.starts;
    if (next_part_ == starts.size()) {
      return;
    }
    const int64_t begin = starts[next_part_++];
    info_ = {};
    if (const std::optional<int64_t> size = source_.size()) {
      const int64_t end = next_part_ < starts.size() ? starts[next_part_] : *size;
      part_ = {source_.descriptor(), begin, end - begin};
      file_.reset(part_.open(info_));
    } else {  // It closes the descriptor that it is given if it fails, whatever it is told.
      file_.reset(sf_open_fd(dup(source_.descriptor()), SFM_READ, &info_, SF_TRUE));
    }
    layout_.is_whole &= file_ != nullptr;
  }

  const ByteSource& source_;
  FileLayout layout_;
  size_t next_part_ = 0;
  FilePart part_;
  SF_INFO info_{};
  std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file_{nullptr, sf_close};
  int64_t frames_read_ = 0;
  std::vector<float> frames_;
};

}  // namespace

std::unique_ptr<Codec> open_with_sndfile(const ByteSource& source, std::string& complaint) {
  auto codec = std::make_unique<SndfileCodec>(source);
  complaint = sf_strerror(nullptr);
  return codec->is_usable() ? std::move(codec) : nullptr;
}

}  // namespace ferrule::media
