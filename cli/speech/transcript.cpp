#include "cli/speech/transcript.h"

#include <fmt/core.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/core/json.h"
#include "cli/core/text.h"
#include "cli/core/unicode.h"

namespace ferrule::cli {
namespace {

std::string cue_time(double seconds, char separator) {
  const int64_t milliseconds = std::llround(seconds * 1000);
  const int64_t whole = milliseconds / 1000;
  return fmt::format("{}{}{:03}", format_clock(static_cast<double>(whole)), separator,
                     milliseconds % 1000);
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != text.npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// On one line, and with nothing that a player would take for markup or a time.
std::string cue_text(const std::string& text, std::string_view format) {
  std::string line = printable(trim(replace_all(replace_all(text, "\n", " "), "\r", " ")));
  if (format == "vtt") {
    return replace_all(replace_all(replace_all(line, "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
  }
  // SubRip has no escapes, but a space spoils a tag or an arrow.
  return format == "srt" ? replace_all(replace_all(line, "<", "< "), "-->", "-- >") : line;
}

}  // namespace

std::string format_clock(double seconds) {
  const auto whole = static_cast<int64_t>(seconds);
  return fmt::format("{:02}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60);
}

const std::vector<std::string>& TranscriptWriter::formats() {
  static const std::vector<std::string> names = {"text", "srt", "vtt", "json"};
  return names;
}

std::string TranscriptWriter::add(const Segment& segment) {
  if (format_ == "json") {
    held_.push_back(segment);
    return "";
  }
  const std::string line = cue_text(segment.text, format_);
  if (format_ == "text") {
    return line + "\n";
  }
  const bool is_subrip = format_ == "srt";
  const char separator = is_subrip ? ',' : '.';
  return fmt::format("{}{} --> {}\n{}\n\n", is_subrip ? fmt::format("{}\n", ++count_) : "",
                     cue_time(segment.start, separator), cue_time(segment.end, separator), line);
}

std::string TranscriptWriter::end(const std::string& language) const {
  if (format_ != "json") {
    return "";
  }
  std::string text;
  Json segments = Json::array();
  for (const Segment& segment : held_) {
    Json words = Json::array();
    for (const Word& word : segment.words) {
      words.push_back({{"start", word.start}, {"end", word.end}, {"word", word.text}});
    }
    segments.push_back(
        {{"start", segment.start}, {"end", segment.end}, {"text", segment.text}, {"words", words}});
    text += segment.text;
  }
  return format_json({{"text", trim(text)},
                      {"language", language.empty() ? Json() : Json(language)},
                      {"segments", segments}}) +
         "\n";
}

}  // namespace ferrule::cli
