#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "base/unicode.h"
#include "text/pipeline/word_model.h"

namespace ferrule {
namespace {

/// How much less likely than any token an unknown character is, as in SentencePiece.
constexpr double kUnknownPenalty = 10;

/// Hugging Face's library reads a number as its digits, rounded to a double, over a power of ten.
/// That is often one bit off, and the bit decides between splits that would otherwise tie, such as
/// "0" "00" and "00" "0".
double as_hugging_face_reads(double score) {
  std::array<char, 32> buffer{};
  const auto [end, error] = std::to_chars(buffer.data(), buffer.data() + buffer.size(),
                                          std::abs(score), std::chars_format::fixed);
  const std::string_view written(buffer.data(), end);
  const size_t point = written.find('.');
  if (error != std::errc() || point == std::string_view::npos) {
    return score;
  }
  uint64_t digits = 0;
  double scale = 1;
  for (size_t i = 0; i < written.size(); ++i) {
    if (i != point) {
      digits = 10 * digits + (written[i] - '0');
      scale *= i > point ? 10 : 1;
    }
  }
  return std::copysign(static_cast<double>(digits) / scale, score);
}

/// Splits a word into the tokens whose scores have the highest sum.
class Unigram final : public WordModel {
 public:
  explicit Unigram(const Spec& spec)
      : WordModel(spec), falls_back_to_bytes_(spec["byte_fallback"].flag(false)) {
    spec["vocab"].for_each_item([&](const Spec& scored) {
      scores_.push_back(as_hugging_face_reads(scored.at(1).number()));
    });
    if (scores_.empty()) {
      spec["vocab"].reject("is empty");
    }
    unknown_score_ = *std::min_element(scores_.begin(), scores_.end()) - kUnknownPenalty;
    if (const Spec unknown = spec["unk_id"]; !unknown.is_null()) {
      unknown_ = unknown.index(vocabulary().end() - 1);
    }
  }

  void encode(std::string_view word, std::vector<TokenId>& ids) const override {
    const std::vector<Path> paths = best_paths(word);
    const size_t before = ids.size();
    for (size_t end = word.size(), start = 0; end > 0; end = start) {
      start = paths[end].start;
      if (paths[end].id != unknown_) {
        ids.push_back(paths[end].id);
        continue;
      }
      while (start > 0 && paths[start].id == unknown_) {
        start = paths[start].start;
      }
      const size_t run = ids.size();
      append_unknown(word.substr(start, end - start), ids);
      std::reverse(ids.begin() + std::ptrdiff_t(run), ids.end());
    }
    std::reverse(ids.begin() + std::ptrdiff_t(before), ids.end());
  }

 private:
  /// The best split of the bytes up to some place, by its score and its last token.
  struct Path {
    double score = 0;
    size_t start = 0;
    TokenId id = kNoToken;
  };

  std::vector<Path> best_paths(std::string_view word) const {
    std::vector<Path> paths(word.size() + 1);
    for (size_t start = 0; start < word.size();) {
      const auto offer = [&](Trie::Match token, double score) {
        Path& path = paths[start + token.size];
        if (const double total = paths[start].score + score;
            path.id == kNoToken || total > path.score) {
          path = {total, start, token.id};
        }
      };
      const std::string_view rest = word.substr(start);
      const size_t character = first_character(rest).bytes;
      bool is_known = false;
      vocabulary().trie().for_each_prefix(rest, {}, [&](Trie::Match token) {
        offer(token, scores_[token.id]);
        is_known = is_known || token.size == character;
      });
      if (!is_known) {
        offer({character, stand_in(unknown_, rest.substr(0, character))}, unknown_score_);
      }
      start += character;
    }
    return paths;
  }

  /// Neighbouring unknown characters count as one piece.
  void append_unknown(std::string_view piece, std::vector<TokenId>& ids) const {
    if (const TokenId id = vocabulary().find(piece); id != kNoToken) {
      ids.push_back(id);
    } else if (!falls_back_to_bytes_ || !vocabulary().append_bytes(piece, ids)) {
      ids.push_back(unknown_);
    }
  }

  std::vector<double> scores_;
  double unknown_score_ = 0;
  TokenId unknown_ = kNoToken;
  bool falls_back_to_bytes_;
};

}  // namespace

std::unique_ptr<WordModel> read_unigram_model(const Spec& spec) {
  return std::make_unique<Unigram>(spec);
}

}  // namespace ferrule
