#include <functional>
#include <optional>
#include <queue>
#include <unordered_map>
#include <utility>

#include "base/unicode.h"
#include "text/pipeline/word_model.h"

namespace ferrule {
namespace {

/// Starts from a word's characters, and merges neighbours in the order that the file lists them.
class BytePairs final : public WordModel {
 public:
  explicit BytePairs(const Spec& spec)
      : WordModel(spec),
        prefix_(spec["continuing_subword_prefix"].string("")),
        suffix_(spec["end_of_word_suffix"].string("")),
        fuses_unknown_(spec["fuse_unk"].flag(false)),
        falls_back_to_bytes_(spec["byte_fallback"].flag(false)),
        prefers_whole_words_(spec["ignore_merges"].flag(false)) {
    if (const Spec dropout = spec["dropout"]; !dropout.is_null() && dropout.number() != 0) {
      refuse("\"model.dropout\" is {}, but Ferrule does not drop merges at random",
             dropout.number());
    }
    if (const Spec unknown = spec["unk_token"]; !unknown.is_null()) {
      unknown_ = vocabulary().find(unknown.string());
    }
    merges_.reserve(spec["merges"].size());
    uint32_t rank = 0;
    spec["merges"].for_each_item([&](const Spec& merge) { read_merge(merge, rank++); });
  }

  void encode(std::string_view word, std::vector<TokenId>& ids) const override {
    if (const TokenId id = prefers_whole_words_ ? vocabulary().find(word) : kNoToken;
        id != kNoToken) {
      ids.push_back(id);
      return;
    }
    std::vector<TokenId> symbols = symbols_of(word);
    merge_all(symbols);
    std::erase(symbols, kNoToken);
    ids.insert(ids.end(), symbols.begin(), symbols.end());
  }

 private:
  struct Merge {
    uint32_t rank;
    TokenId result;
  };

  struct Candidate {
    uint32_t rank;
    size_t position;
    TokenId result;

    auto operator<=>(const Candidate&) const = default;  // NOLINT(modernize-use-nullptr)
  };

  static uint64_t pair_key(TokenId left, TokenId right) {
    return uint64_t{static_cast<uint32_t>(left)} << 32 | static_cast<uint32_t>(right);
  }

  /// Reads ["a", "b"], or the older "a b".
  void read_merge(const Spec& merge, uint32_t rank) {
    std::string_view left;
    std::string_view right;
    if (merge.is_string()) {
      const std::string_view both = merge.string();
      if (both.starts_with("#version")) {
        return;
      }
      const size_t space = both.find(' ');
      if (space == std::string_view::npos) {
        merge.reject("must be two tokens");
      }
      left = both.substr(0, space);
      right = both.substr(space + 1);
    } else {
      left = merge.at(0).string();
      right = merge.at(1).string();
    }
    const auto id_of = [&](std::string_view token) {
      const TokenId id = vocabulary().find(token);
      if (id == kNoToken) {
        merge.reject(
            text("needs the token \"{}\", which the vocabulary lacks", repair_utf8(token)));
      }
      return id;
    };
    const std::string_view tail = right.substr(std::min(prefix_.size(), right.size()));
    merges_[pair_key(id_of(left), id_of(right))] = {rank, id_of(std::string(left).append(tail))};
  }

  /// A character that has no token is dropped, unless bytes or an unknown token stand in.
  std::vector<TokenId> symbols_of(std::string_view word) const {
    std::vector<TokenId> symbols;
    symbols.reserve(word.size());
    TokenId waiting = kNoToken;  // The unknown token, while later characters may yet join it.
    const auto stop_waiting = [&] {
      if (waiting != kNoToken) {
        symbols.push_back(std::exchange(waiting, kNoToken));
      }
    };
    std::string symbol;
    for (size_t start = 0, end = 0; start < word.size(); start = end) {
      end = start + first_character(word.substr(start)).bytes;
      symbol = start > 0 ? prefix_ : std::string_view();
      symbol += word.substr(start, end - start);
      symbol += end == word.size() ? suffix_ : std::string_view();
      if (const TokenId id = vocabulary().find(symbol); id != kNoToken) {
        stop_waiting();
        symbols.push_back(id);
      } else if (!(falls_back_to_bytes_ && vocabulary().append_bytes(symbol, symbols)) &&
                 unknown_) {
        if (!fuses_unknown_) {
          stop_waiting();
        }
        waiting = stand_in(*unknown_, symbol);
      }
    }
    stop_waiting();
    return symbols;
  }

  /// Leaves kNoToken in the place of each symbol that was merged into the one on its left.
  void merge_all(std::vector<TokenId>& symbols) const {
    // Links between the symbols that are left. Past either end is a position of `count` or more.
    struct Links {
      size_t previous, next;
    };
    const size_t count = symbols.size();
    std::vector<Links> links(count);
    const auto merge_at = [&](size_t left) -> const Merge* {
      if (left >= count || links[left].next >= count) {
        return nullptr;
      }
      const auto found = merges_.find(pair_key(symbols[left], symbols[links[left].next]));
      return found != merges_.end() ? &found->second : nullptr;
    };
    std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> candidates;
    const auto propose = [&](size_t left) {
      if (const Merge* merge = merge_at(left)) {
        candidates.push({merge->rank, left, merge->result});
      }
    };
    for (size_t i = 0; i < count; ++i) {
      links[i] = {i - 1, i + 1};
      propose(i);
    }
    while (!candidates.empty()) {
      const Candidate best = candidates.top();
      candidates.pop();
      const size_t left = best.position;
      if (const Merge* merge = merge_at(left); merge == nullptr || merge->result != best.result) {
        continue;  // Another merge took one of the two.
      }
      const size_t right = links[left].next;
      symbols[left] = best.result;
      symbols[right] = kNoToken;
      links[left].next = links[right].next;
      if (links[left].next < count) {
        links[links[left].next].previous = left;
      }
      propose(links[left].previous);
      propose(left);
    }
  }

  std::string prefix_;
  std::string suffix_;
  /// Nothing if the file names no such token, and kNoToken if it names one that it lacks.
  std::optional<TokenId> unknown_;
  bool fuses_unknown_;
  bool falls_back_to_bytes_;
  bool prefers_whole_words_;
  std::unordered_map<uint64_t, Merge> merges_;
};

}  // namespace

std::unique_ptr<WordModel> read_byte_pair_model(const Spec& spec) {
  return std::make_unique<BytePairs>(spec);
}

}  // namespace ferrule
