#include "text/stop_filter.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/unicode.h"

namespace ferrule {

void StopFilter::Search::advance(char byte) {
  while (matched > 0 && target[matched] != byte) {
    matched = fallback[matched];
  }
  matched += target[matched] == byte ? 1 : 0;
}

StopFilter::StopFilter(std::span<const std::string> stop_strings) {
  for (const std::string& target : stop_strings) {
    require(!target.empty(), "a stop string is empty");
    require(valid_prefix(target) == target.size(), "the stop string \"{}\" is not valid UTF-8",
            repair_utf8(target));
    Search search{target, {0, 0}};
    for (const char byte : std::string_view(target).substr(1)) {
      search.advance(byte);
      search.fallback.push_back(search.matched);
    }
    search.matched = 0;
    searches_.push_back(std::move(search));
  }
}

std::string StopFilter::push(std::string_view text) {
  if (stopped_) {
    return {};
  }
  for (const char byte : text) {
    held_ += byte;
    size_t complete = 0;
    for (Search& search : searches_) {
      search.advance(byte);
      if (search.matched == search.target.size()) {
        complete = std::max(complete, search.matched);
      }
    }
    if (complete > 0) {
      stopped_ = true;
      held_.resize(held_.size() - complete);
      return finish();
    }
  }
  size_t in_doubt = 0;
  for (const Search& search : searches_) {
    in_doubt = std::max(in_doubt, search.matched);
  }
  std::string settled = held_.substr(0, held_.size() - in_doubt);
  held_.erase(0, settled.size());
  return settled;
}

std::string StopFilter::finish() {
  for (Search& search : searches_) {
    search.matched = 0;
  }
  return std::exchange(held_, {});
}

}  // namespace ferrule
