// Operators that join, match and normalise strings.

#include <algorithm>
#include <array>
#include <string>
#include <unordered_set>
#include <vector>

#include "base/cancellation.h"
#include "base/regex.h"
#include "base/unicode.h"
#include "ops/operator.h"
#include "ops/strided_walk.h"

namespace ferrule {
namespace {

class StringConcat final : public Operator {
 public:
  void infer(InferContext& node) const override {
    node.require_same_element(0, 2);
    node.output(0).shape = broadcast(node.shape(0), node.shape(1));
  }

  void run(RunContext& node) const override {
    const auto* left = node.input(0).data<StringElement>();
    const auto* right = node.input(1).data<StringElement>();
    auto* output = node.output(0).data<StringElement>();
    const auto walk = StridedWalk::broadcasting(node.output(0), {&node.input(0), &node.input(1)});
    Team alone;  // `keep` is for one thread.
    walk.for_each_run(alone, 1, [&](const StridedWalk::Run& run) {
      for (int64_t index = 0; index < run.length; ++index) {
        std::string joined(left[run.operands[0] + index * walk.step(0)].view());
        joined += right[run.operands[1] + index * walk.step(1)].view();
        output[run.output + index] = node.keep(std::move(joined));
      }
    });
  }
};

class RegexFullMatch final : public Operator {
 public:
  explicit RegexFullMatch(const Attributes& attributes) : regex_(attributes.string("pattern")) {}

  void infer(InferContext& node) const override {
    node.output(0) = {ElementType::kBool, node.input(0).shape};
  }

  void run(RunContext& node) const override {
    constexpr int64_t kCostOfMatch = 500;
    const auto* input = node.input(0).data<StringElement>();
    bool* output = node.output(0).data<bool>();
    node.team().for_range(node.input(0).size(), kCostOfMatch, [&](int64_t begin, int64_t end) {
      for (int64_t index = begin; index < end; ++index) {
        node.team().check_cancelled();
        output[index] = regex_.matches_whole(input[index].view());
      }
    });
  }

 private:
  Regex regex_;
};

/// Drops stop words from a row of words, and changes the case of the others.
class StringNormalizer final : public Operator {
 public:
  explicit StringNormalizer(const Attributes& attributes)
      : case_(attributes.choice<Case>("case_change_action", {"NONE", "LOWER", "UPPER"})),
        is_case_sensitive_(attributes.flag("is_case_sensitive")) {
    const std::string locale = attributes.string("locale", "");
    const std::string language = locale.substr(0, locale.find_first_of("_-."));
    if (language == "tr" || language == "az") {
      refuse("locale \"{}\" has its own cases of the letter i, which are not implemented", locale);
    }
    for (const std::string& word : attributes.strings("stopwords")) {
      stop_words_.insert(comparable(word));
    }
  }

  void infer(InferContext& node) const override {
    Dims shape = node.shape(0);
    require(shape.size() == 1 || (shape.size() == 2 && compatible(shape[0], 1)),
            "needs shape [C] or [1,C], got {}", shape);
    shape.back() = stop_words_.empty() ? max(shape.back(), 1) : Dim::unknown();
    node.output(0).shape = std::move(shape);
  }

  void run(RunContext& node) const override {
    std::vector<std::string> kept;
    for (const StringElement& element : node.input(0).elements<StringElement>()) {
      check_cancelled();
      const std::string_view word = element.view();
      if (stop_words_.empty() || !stop_words_.contains(comparable(word))) {
        kept.push_back(in_case(word, case_));
      }
    }
    kept.resize(std::max<size_t>(kept.size(), 1));  // One empty string stands for no words.
    Shape shape = node.input(0).shape();
    shape.back() = std::ssize(kept);
    node.set_output(0, Tensor::of_strings(kept, shape));
  }

 private:
  enum class Case { kAsItIs, kLower, kUpper };

  static std::string in_case(std::string_view word, Case wanted) {
    switch (wanted) {
      case Case::kLower: return to_lower(word);
      case Case::kUpper: return to_upper(word);
      default: return std::string(word);
    }
  }

  std::string comparable(std::string_view word) const {
    return in_case(word, is_case_sensitive_ ? Case::kAsItIs : Case::kLower);
  }

  Case case_;
  bool is_case_sensitive_;
  std::unordered_set<std::string> stop_words_;
};

}  // namespace

OperatorTable string_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "StringConcat",
       .create = make<StringConcat>,
       .inputs = {2, 2},
       .elements = kStrings},
      {.name = "RegexFullMatch", .create = make<RegexFullMatch>, .elements = kStrings},
      {.name = "StringNormalizer",
       .create = make<StringNormalizer>,
       .elements = kStrings,
       .traits = kDynamic},
  });
  return kTable;
}

}  // namespace ferrule
