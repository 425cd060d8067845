#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ferrule {

/// Passes text on until a stop string, of which it lets no part out. Where several occur, the first
/// to be complete counts, so the result does not depend on how the text is cut into pieces.
class StopFilter {
 public:
  /// Each stop string must be UTF-8 and not empty.
  explicit StopFilter(std::span<const std::string> stop_strings = {});

  /// Returns the text that can no longer be part of a stop string. After a stop there is none.
  std::string push(std::string_view text);

  /// Returns what was held back, now that nothing follows.
  std::string finish();

  bool stopped() const { return stopped_; }

 private:
  /// The Knuth-Morris-Pratt search for one stop string.
  struct Search {
    void advance(char byte);

    std::string target;
    /// For each length matched, the longest shorter match that it implies.
    std::vector<size_t> fallback;
    size_t matched = 0;
  };

  std::vector<Search> searches_;
  std::string held_;
  bool stopped_ = false;
};

}  // namespace ferrule
