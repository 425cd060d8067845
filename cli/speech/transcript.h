#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ferrule/speech.hpp"

namespace ferrule::cli {

/// Writes segments as text, subtitles or JSON. Each call gives the next part of the file.
class TranscriptWriter {
 public:
  static const std::vector<std::string>& formats();

  explicit TranscriptWriter(std::string format) : format_(std::move(format)) {}

  std::string begin() const { return format_ == "vtt" ? "WEBVTT\n\n" : ""; }
  std::string add(const Segment& segment);
  std::string end(const std::string& language) const;

 private:
  std::string format_;
  size_t count_ = 0;
  std::vector<Segment> held_;  // For JSON, whose text and language come first.
};

/// "01:02:03"
std::string format_clock(double seconds);

}  // namespace ferrule::cli
