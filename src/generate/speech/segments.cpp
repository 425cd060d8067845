#include "generate/speech/segments.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/ascii.h"
#include "text/token_stream.h"

namespace ferrule {
namespace {

constexpr std::string_view kPunctuation = R"(!"#$%&'()*+,-./:;<=>?@[\]^_`{|}~)";
constexpr std::string_view kOpeningMarks = "\"'“¡¿([{-";
constexpr std::string_view kClosingMarks = "\"'.。,，!！?？:：”)]}、";

bool is_among(std::string_view marks, std::string_view piece) {
  return marks.find(piece) != std::string_view::npos;
}

/// In the others, each token that completes a character counts as a word.
bool is_written_with_spaces(std::string_view language) {
  constexpr auto kOthers = std::to_array<std::string_view>({"ja", "lo", "my", "th", "yue", "zh"});
  return std::ranges::count(kOthers, language) == 0;
}

/// Joins each piece to the one before it where `belongs(before, piece)`.
template <typename Belongs>
void join_pieces(std::vector<SpokenWord>& pieces, const Belongs& belongs) {
  std::vector<SpokenWord> joined;
  for (SpokenWord& piece : pieces) {
    if (!joined.empty() && belongs(joined.back().text, piece.text)) {
      joined.back().text += piece.text;
      joined.back().time.end = piece.time.end;
    } else {
      joined.push_back(std::move(piece));
    }
  }
  pieces = std::move(joined);
}

}  // namespace

WindowSegments cut_segments(const SpeechTokens& special, std::span<const int32_t> tokens,
                            std::span<const int64_t> ends, int64_t ticks) {
  WindowSegments result{.ticks = ticks};
  SpokenSegment open;
  bool is_open = false;
  for (size_t index = 0; index < tokens.size(); ++index) {
    const int32_t token = tokens[index];
    if (special.is_time(token)) {
      const int64_t tick = std::min<int64_t>(token - special.first_time, ticks);
      (is_open ? open.time.end : open.time.begin) = tick;
      if (std::exchange(is_open, !is_open)) {
        result.segments.push_back(std::exchange(open, {}));
      }
    } else if (special.is_text(token)) {
      open.tokens.push_back(token);
      if (!ends.empty()) {
        open.token_times.push_back({index > 0 ? ends[index - 1] : 0, ends[index]});
      }
    }
  }
  if (is_open && !result.segments.empty()) {
    result.ticks = result.segments.back().time.end;
  } else if (is_open) {
    open.time.end = ticks;
    result.segments.push_back(std::move(open));
  }
  return result;
}

void spell_out(const std::shared_ptr<const Tokenizer>& tokenizer, std::string_view language,
               SpokenSegment& segment) {
  segment.text = tokenizer->decode(segment.tokens, true);
  TokenStream stream(tokenizer, {});
  std::vector<SpokenWord>& words = segment.words;
  for (size_t index = 0, first = 0; index < segment.token_times.size(); ++index) {
    std::string piece = stream.push(segment.tokens[index]);
    piece += index + 1 == segment.tokens.size() ? stream.finish() : "";
    if (!piece.empty()) {
      words.push_back({piece, {segment.token_times[first].begin, segment.token_times[index].end}});
      first = index + 1;
    }
  }
  if (is_written_with_spaces(language)) {
    join_pieces(words, [](std::string_view /*before*/, std::string_view piece) {
      return !piece.starts_with(' ') && !is_among(kPunctuation, trimmed(piece));
    });
  }
  join_pieces(words, [](std::string_view before, std::string_view piece) {
    return (before.starts_with(' ') && is_among(kOpeningMarks, trimmed(before))) ||
           (!before.ends_with(' ') && is_among(kClosingMarks, piece));
  });
}

}  // namespace ferrule
