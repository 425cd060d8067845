#include "text/pipeline/word_splitter.h"

#include <utility>

#include "base/unicode.h"
#include "text/pipeline/byte_alphabet.h"
#include "text/pipeline/finder.h"
#include "text/pipeline/metaspace.h"

namespace ferrule {
namespace {

using SplitterSteps = std::vector<WordSplitter::Step>;

/// What becomes of the delimiters.
enum class Delimiters { kRemoved, kIsolated, kMergedWithPrevious, kMergedWithNext, kContiguous };

Delimiters read_delimiters(const Spec& spec) {
  const std::string name = spec.string("Isolated");
  for (const auto& [known, delimiters] : {std::pair("Removed", Delimiters::kRemoved),
                                          {"Isolated", Delimiters::kIsolated},
                                          {"MergedWithPrevious", Delimiters::kMergedWithPrevious},
                                          {"MergedWithNext", Delimiters::kMergedWithNext},
                                          {"Contiguous", Delimiters::kContiguous}}) {
    if (name == known) {
      return delimiters;
    }
  }
  spec.reject(text("is \"{}\", which is not a way to split", name));
}

/// Whether two neighbouring stretches stay together, given which of them are delimiters.
bool stay_together(Delimiters delimiters, bool left, bool right) {
  switch (delimiters) {
    case Delimiters::kMergedWithPrevious: return !left && right;
    case Delimiters::kMergedWithNext: return left && !right;
    case Delimiters::kContiguous: return left == right;
    default: return false;
  }
}

/// With `inverts`, the delimiters are the stretches between the matches.
WordSplitter::Step splitting(Finder finder, Delimiters delimiters, bool inverts = false) {
  return [finder = std::move(finder), delimiters, inverts](Fragment whole, OnFragment emit) {
    size_t begin = 0;  // Of the stretches that are held, since the next may join them.
    size_t end = 0;
    bool last_is_delimiter = false;
    const auto release = [&] {
      if (delimiters != Delimiters::kRemoved || !last_is_delimiter) {
        emit({whole.text.substr(begin, end - begin), whole.is_first && begin == 0});
      }
      begin = end;
    };
    const auto add_stretch = [&](size_t until, bool is_delimiter) {
      if (!stay_together(delimiters, last_is_delimiter, is_delimiter)) {
        release();
      }
      end = until;
      last_is_delimiter = is_delimiter;
    };
    finder(whole.text, [&](size_t match_begin, size_t match_end) {
      if (end < match_begin) {
        add_stretch(match_begin, inverts);
      }
      add_stretch(match_end, !inverts);
    });
    if (end < whole.text.size()) {
      add_stretch(whole.text.size(), inverts);
    }
    release();
  };
}

WordSplitter::Step splitting_at(CharacterTest test, Delimiters delimiters) {
  return splitting(character_finder(std::move(test)), delimiters);
}

WordSplitter::Step rewriting(std::function<std::string(Fragment)> rewrite) {
  return [rewrite = std::move(rewrite)](Fragment fragment, OnFragment emit) {
    emit({rewrite(fragment), fragment.is_first});
  };
}

/// ASCII's symbols count too.
bool is_punctuation(int32_t code) {
  const char kind = category_of(code)[0];
  return kind == 'P' || (kind == 'S' && code < 0x80);
}

void add_byte_level(const Spec& spec, SplitterSteps& steps) {
  if (spec["add_prefix_space"].flag(true)) {
    steps.push_back(rewriting([](Fragment fragment) {
      return std::string(fragment.text.starts_with(' ') ? "" : " ").append(fragment.text);
    }));
  }
  if (spec["use_regex"].flag(true)) {
    // GPT-2's words: contractions; letters, digits or the rest with one space in front; spaces.
    steps.push_back(splitting(
        regex_finder(R"('(?:[stmd]|re|ve|ll)| ?(?:\p{L}+|\p{N}+|[^\s\p{L}\p{N}]+)|\s+(?!\S)|\s+)"),
        Delimiters::kIsolated));
  }
  steps.push_back(rewriting([](Fragment fragment) { return to_byte_alphabet(fragment.text); }));
}

void add_metaspace(const Spec& spec, SplitterSteps& steps) {
  const Metaspace metaspace(spec);
  steps.push_back(rewriting([metaspace, spaces = string_finder(" ")](Fragment fragment) {
    const std::string marked = replace_matches(fragment.text, spaces, metaspace.mark);
    const bool prepends = metaspace.prepend == Metaspace::Prepend::kAlways ||
                          (metaspace.prepend == Metaspace::Prepend::kFirst && fragment.is_first);
    return (prepends && !marked.starts_with(metaspace.mark) ? metaspace.mark : "") + marked;
  }));
  if (spec["split"].flag(true)) {
    steps.push_back(splitting(string_finder(metaspace.mark), Delimiters::kMergedWithNext));
  }
}

void add_splitter_step(const Spec& spec, SplitterSteps& steps) {
  const std::string type = spec["type"].string();
  if (type == "ByteLevel") {
    add_byte_level(spec, steps);
  } else if (type == "Metaspace") {
    add_metaspace(spec, steps);
  } else if (type == "Split") {
    steps.push_back(splitting(read_finder(spec["pattern"]), read_delimiters(spec["behavior"]),
                              spec["invert"].flag(false)));
  } else if (type == "WhitespaceSplit") {
    steps.push_back(splitting_at(is_white_space, Delimiters::kRemoved));
  } else if (type == "Whitespace") {
    steps.push_back(splitting_at(is_white_space, Delimiters::kRemoved));
    steps.push_back(splitting_at(is_word_character, Delimiters::kContiguous));
  } else if (type == "BertPreTokenizer") {
    steps.push_back(splitting_at(is_white_space, Delimiters::kRemoved));
    steps.push_back(splitting_at(is_punctuation, Delimiters::kIsolated));
  } else if (type == "Punctuation") {
    steps.push_back(splitting_at(is_punctuation, read_delimiters(spec["behavior"])));
  } else if (type == "Digits") {
    steps.push_back(splitting_at(
        [](int32_t code) { return category_of(code)[0] == 'N'; },
        spec["individual_digits"].flag(false) ? Delimiters::kIsolated : Delimiters::kContiguous));
  } else if (type == "CharDelimiterSplit") {
    steps.push_back(splitting_at(
        [delimiter = spec["delimiter"].character()](int32_t code) { return code == delimiter; },
        Delimiters::kRemoved));
  } else {
    spec.refuse_type();
  }
}

}  // namespace

WordSplitter::WordSplitter(const Spec& spec) {
  for (const Spec& step : spec.steps("pretokenizers")) {
    add_splitter_step(step, steps_);
  }
}

void WordSplitter::split(Fragment fragment, OnFragment on_word) const {
  Tally tally{fragment.text.size(), std::vector<size_t>(steps_.size())};
  split_from(0, fragment, tally, on_word);
}

void WordSplitter::split_from(size_t step, Fragment fragment, Tally& tally,
                              OnFragment on_word) const {
  if (fragment.text.empty()) {
    return;
  }
  if (step == steps_.size()) {
    on_word(fragment);
    return;
  }
  steps_[step](fragment, [&](Fragment piece) {
    check_growth(tally.original, tally.made[step] += piece.text.size());
    split_from(step + 1, piece, tally, on_word);
  });
}

}  // namespace ferrule
