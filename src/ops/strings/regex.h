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

/// A regular expression over UTF-8, as RE2 reads it: `\w`, `\d` and `\b` know only ASCII. Matching
/// throws rather than take unbounded time or memory. Many threads may use one at once.
class Regex {
 public:
  explicit Regex(std::string pattern);

  bool matches_whole(std::string_view text) const;

  /// Finds the matches in one text, from left to right.
  class Search {
   public:
    Search(const Regex& regex, std::string_view text);

    /// The longest of the leftmost matches from the byte `start` on, where a character must begin.
    std::optional<std::string_view> next(size_t start);

   private:
    const Regex& regex_;
    std::string_view text_;
    std::shared_ptr<pcre2_real_match_data_8> match_;
    std::vector<int> states_;
  };

 private:
  /// Whether a result of PCRE2 is a match. Throws if it is a failure.
  bool found(int result) const;

  std::string pattern_;
  std::shared_ptr<pcre2_real_code_8> code_;
  std::shared_ptr<pcre2_real_match_context_8> limits_;
};

}  // namespace ferrule
