#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

struct pcre2_real_code_8;
struct pcre2_real_match_context_8;
struct pcre2_real_match_data_8;

namespace ferrule {

/// A regular expression over UTF-8. Matching throws rather than take unbounded time or memory. Many
/// threads may use one at once.
class Regex {
 public:
  /// Whose reading of a pattern to follow.
  enum class Dialect {
    /// For ONNX. `\w`, `\d` and `\b` know only ASCII, and a search finds the longest match.
    kRe2,
    /// For tokenizers. Classes know Unicode, `^` and `$` match at lines, and a search takes the
    /// first alternative that matches.
    kOniguruma,
  };

  explicit Regex(std::string pattern, Dialect dialect = Dialect::kRe2);

  bool matches_whole(std::string_view text) const;

  /// Finds the matches in one text, from left to right.
  class Search {
   public:
    Search(const Regex& regex, std::string_view text);

    /// The leftmost match from the byte `start` on, where a character must begin.
    std::optional<std::string_view> next(size_t start);

   private:
    int find_longest(size_t start);
    int find_first(size_t start);

    const Regex& regex_;
    std::string_view text_;
    std::shared_ptr<pcre2_real_match_data_8> match_;
    std::vector<int> states_;
  };

 private:
  /// Whether a result of PCRE2 is a match. Throws if it is a failure.
  bool found(int result) const;

  std::string pattern_;
  Dialect dialect_;
  std::shared_ptr<pcre2_real_code_8> code_;
  std::shared_ptr<pcre2_real_match_context_8> limits_;
};

}  // namespace ferrule
