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

const Container* find_container(const ByteSource& source) {
  return std::ranges::find_if(kContainers, [&](const Container& one) {
    return source.peek(static_cast<int64_t>(one.offset), one.signature.size()) == one.signature;
  });
}

std::optional<int64_t> declared_wav_size(const ByteSource& source) {
  constexpr int64_t kHeading = 8;
  const std::string start = source.peek(0, 28);
  const Fields fields{start, false};
  if (start.starts_with("RF64")) {  // Its size has 64 bits, in the first chunk.
    const auto size = static_cast<int64_t>(fields.number(20, 8));
    return size > kHeading ? std::optional(size) : std::nullopt;
  }
  // Writers that cannot go back leave a number at or near 2 or 4 GiB.
  constexpr int64_t kHalfOfRange = int64_t{1} << 31;
  constexpr int64_t kSlack = 1 << 16;
  const auto size = static_cast<int64_t>(fields.number(4, 4));
  const bool is_stand_in = size > kSlack && (size + kSlack) % kHalfOfRange < 2 * kSlack;
  return start.starts_with("RIFF") && !is_stand_in ? std::optional(size + kHeading) : std::nullopt;
}

/// A part ends with a page that ends a stream, and the next has a page that begins one.
void walk_ogg_pages(const ByteSource& source, int64_t size, FileLayout& layout) {
  constexpr size_t kFlags = 5;
  constexpr size_t kBegins = 2;
  constexpr size_t kEnds = 4;
  constexpr size_t kHeading = 27;  // It ends with the number of pieces, whose sizes follow.
  int64_t position = 0;
  size_t flags = 0;
  for (std::string start; (start = source.peek(position, kHeading + 255)).starts_with("OggS");) {
    const Fields page{start};
    if ((page.number(kFlags, 1) & kBegins) != 0 && position > 0 && (flags & kBegins) == 0) {
      layout.starts.push_back(position);
    }
    flags = page.number(kFlags, 1);
    position += kHeading;
    for (size_t piece = 0; piece < page.number(kHeading - 1, 1); ++piece) {
      position += 1 + static_cast<int64_t>(page.number(kHeading + piece, 1));
    }
  }
  layout.is_whole = (flags & kEnds) != 0 && position <= size;
}

/// Where what follows any ID3 tag begins.
int64_t end_of_tag(const ByteSource& source) {
  constexpr int64_t kTagHeading = 10;
  const std::string tag = source.peek(0, kTagHeading);
  if (!tag.starts_with("ID3")) {
    return 0;
  }
  int64_t size = 0;
  for (size_t index = 6; index < tag.size(); ++index) {  // It has seven bits in each byte.
    size = size << 7 | (tag[index] & 0x7F);
  }
  return kTagHeading + size;
}

}  // namespace

FileLayout read_layout(const ByteSource& source) {
  // Some writers count the byte that pads the last chunk, or the heading, and do not write it.
  constexpr int64_t kForgivenBytes = 8;
  FileLayout layout{.wav_size = declared_wav_size(source)};
  if (const std::optional<int64_t> size = source.size()) {
    layout.is_whole = *size + kForgivenBytes >= layout.wav_size.value_or(0);
    if (source.peek(0, 4) == "OggS") {
      walk_ogg_pages(source, *size, layout);
    }
  }
  return layout;
}

bool may_be_mp3(const ByteSource& source) {
  const Container* known = find_container(source);
  return source.size() && (known == kContainers.end() || known->signature == "ID3");
}

bool begins_with_mpeg_frame(const ByteSource& source) {
  constexpr size_t kSync = 0xFFE0;
  const std::string heading = source.peek(end_of_tag(source), 2);
  return (Fields{heading, true}.number(0, 2) & kSync) == kSync;
}

std::string conversion_command(const std::string& path) {
  std::string quoted = "'";
  for (const char letter : path) {
    quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  }
  return fmt::format("ffmpeg -i {} -vn -ar 16000 -ac 1 speech.wav",
                     path == "-" ? "FILE" : quoted + "'");
}

std::string why_unreadable(const ByteSource& source, const std::string& path,
                           const std::string& complaint) {
  if (source.size() == 0) {
    return "it is empty";
  }
  const std::string advice = conversion_command(path);
  const Container* known = find_container(source);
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

bool has_mp3_frame_count(const ByteSource& source) {
  const std::string frame = source.peek(end_of_tag(source), 64);
  return frame.find("Xing") != frame.npos || frame.find("Info") != frame.npos;
}

}  // namespace ferrule::media
