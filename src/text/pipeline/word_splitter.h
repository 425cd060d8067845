#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "support/function_ref.h"
#include "text/files/spec.h"

namespace ferrule {

/// A piece of text on its way to becoming words.
struct Fragment {
  std::string_view text;
  /// Whether the whole input starts with it.
  bool is_first;
};

using OnFragment = FunctionRef<void(Fragment)>;

/// What tokenizer.json calls the pre-tokenizer: it cuts text into words, which no token spans.
class WordSplitter {
 public:
  using Step = std::function<void(Fragment, OnFragment)>;

  explicit WordSplitter(const Spec& spec);

  /// No word is empty, and each is valid only during the call.
  void split(Fragment fragment, OnFragment on_word) const;

 private:
  /// The bytes that went in, and those that each step has made of them.
  struct Tally {
    size_t original;
    std::vector<size_t> made;
  };

  void split_from(size_t step, Fragment fragment, Tally& tally, OnFragment on_word) const;

  std::vector<Step> steps_;
};

}  // namespace ferrule
