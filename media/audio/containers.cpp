#include "media/audio/containers.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "media/fields.h"

namespace ferrule::media {
namespace {

struct Container {
  std::string_view name;
  size_t offset;
  std::string_view signature;
  bool is_readable = false;
};

constexpr std::array kContainers = {
    Container{"an M4A or MP4 file", 4, "ftyp"},
    Container{"a QuickTime video", 4, "moov"},
    Container{"a Matroska or WebM file", 0, "\x1A\x45\xDF\xA3"},
    Container{"an AVI video", 8, "AVI "},
    Container{"a WMA or WMV file", 0, "\x30\x26\xB2\x75"},
    Container{"a Flash video", 0, "FLV\x01"},
    Container{"an MPEG video", 2, "\x01\xBA"},
    Container{"an MPEG transport stream", 0, "G@"},
    Container{"an AAC file", 0, "\xFF\xF1"},
    Container{"an AAC file", 0, "\xFF\xF9"},
    Container{"an AMR file", 0, "#!AMR"},
    Container{"an Ogg video", 29, "theora"},
    Container{"a WAV file", 8, "WAVE", true},
    Container{"a FLAC file", 0, "fLaC", true},
    Container{"an Ogg file", 0, "OggS", true},
    Container{"an MP3 file", 0, "ID3", true},
};

std::string quoted_for_shell(std::string_view path) {
  std::string quoted = "'";
  for (const char letter : path) {
    quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  }
  return quoted + "'";
}

}  // namespace

std::string why_unreadable(const ByteSource& source, const std::string& path,
                           const std::string& complaint) {
  if (source.size() == 0) {
    return "it is empty";
  }
  const std::string advice = fmt::format("ffmpeg -i {} -vn -ar 16000 -ac 1 speech.wav",
                                         path == "-" ? "FILE" : quoted_for_shell(path));
  const auto* known = std::ranges::find_if(kContainers, [&](const Container& one) {
    return source.peek(static_cast<int64_t>(one.offset), one.signature.size()) == one.signature;
  });
  if (known == kContainers.end()) {
    return fmt::format("it is not audio, or not WAV, FLAC, MP3 or Ogg. For another format, run: {}",
                       advice);
  }
  if (known->is_readable) {
    return fmt::format(
        "it is {}, but is cut off, damaged or of an unknown codec ({}). This may recover it: {}",
        known->name, complaint, advice);
  }
  return fmt::format("it is {}, and Ferrule reads WAV, FLAC, MP3 and Ogg. Convert it with: {}",
                     known->name, advice);
}

std::optional<int64_t> declared_wav_size(const ByteSource& source) {
  constexpr int64_t kHeading = 8;
  // Writers that cannot go back leave a number just under 2 or 4 GiB, or at it.
  constexpr int64_t kHalfOfRange = int64_t{1} << 31;
  constexpr int64_t kSlack = 1 << 16;
  const std::string heading = source.peek(0, kHeading);
  if (heading.size() < kHeading || !heading.starts_with("RIFF")) {
    return std::nullopt;
  }
  const auto size = static_cast<int64_t>(Fields{heading, false}.number(4, 4));
  const bool is_stand_in = size > kSlack && (size + kSlack) % kHalfOfRange < 2 * kSlack;
  return is_stand_in ? std::nullopt : std::optional(size + kHeading);
}

bool has_mp3_frame_count(const ByteSource& source) {
  constexpr int64_t kTagHeading = 10;
  int64_t first_frame = 0;
  if (const std::string tag = source.peek(0, kTagHeading); tag.starts_with("ID3")) {
    for (size_t index = 6; index < tag.size(); ++index) {  // Its size has seven bits in each byte.
      first_frame = first_frame << 7 | (tag[index] & 0x7F);
    }
    first_frame += kTagHeading;
  }
  const std::string frame = source.peek(first_frame, 64);
  return frame.find("Xing") != frame.npos || frame.find("Info") != frame.npos;
}

bool has_last_ogg_page(const ByteSource& source) {
  constexpr size_t kLongestPage = 65307;
  constexpr size_t kFlags = 5;
  constexpr size_t kHeading = 27;  // It ends with the number of pieces, whose sizes follow.
  constexpr size_t kEndsStream = 4;
  const int64_t size = source.size().value_or(0);
  const std::string tail = source.peek(std::max<int64_t>(size - kLongestPage, 0), kLongestPage);
  const size_t start = tail.rfind("OggS");
  if (start == tail.npos) {
    return false;
  }
  const Fields page{std::string_view(tail).substr(start), false};
  const size_t pieces = page.number(kHeading - 1, 1);
  size_t length = kHeading + pieces;
  for (size_t piece = 0; piece < pieces; ++piece) {
    length += page.number(kHeading + piece, 1);
  }
  return (page.number(kFlags, 1) & kEndsStream) != 0 && start + length <= tail.size();
}

}  // namespace ferrule::media
