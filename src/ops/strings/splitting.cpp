// Operators that cut each string into pieces, which lie along a new last axis.

#include <algorithm>
#include <array>
#include <string>
#include <utility>
#include <vector>

#include "base/cancellation.h"
#include "base/regex.h"
#include "base/unicode.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

using Pieces = std::vector<std::string_view>;

/// The pieces of each of the input's strings.
std::vector<Pieces> cut_each(RunContext& node, FunctionRef<Pieces(std::string_view)> cut) {
  constexpr int64_t kCostOfCut = 2000;
  const auto* texts = node.input(0).data<StringElement>();
  std::vector<Pieces> rows(node.input(0).size());
  node.team().for_range(std::ssize(rows), kCostOfCut, [&](int64_t begin, int64_t end) {
    for (int64_t row = begin; row < end; ++row) {
      rows[row] = cut(texts[row].view());
    }
  });
  return rows;
}

/// Makes the first output, with the shorter rows padded to the longest.
void put_rows(RunContext& node, const std::vector<Pieces>& rows, std::string_view padding) {
  size_t longest = 0;
  for (const Pieces& row : rows) {
    longest = std::max(longest, row.size());
  }
  Shape shape = node.input(0).shape();
  shape.push_back(static_cast<int64_t>(longest));
  const Tensor output = node.make_output(0, ElementType::kString, std::move(shape));
  auto* next = output.data<StringElement>();
  for (const Pieces& row : rows) {
    for (size_t column = 0; column < longest; ++column) {
      const std::string_view piece = column < row.size() ? row[column] : padding;
      *next++ = {piece.data(), piece.size()};
    }
  }
}

/// How many bytes at the start of the text are white space, or are not.
size_t run_of(std::string_view text, bool spaces) {
  size_t length = 0;
  while (length < text.size()) {
    const Character character = first_character(text.substr(length));
    if (is_space(character.code) != spaces) {
      break;
    }
    length += character.bytes;
  }
  return length;
}

class StringSplit final : public Operator {
 public:
  explicit StringSplit(const Attributes& attributes)
      : delimiter_(attributes.string("delimiter", "")),
        most_splits_(attributes.integer("maxsplit", -1)) {}

  void infer(InferContext& node) const override {
    node.output(1) = {ElementType::kInt64, node.input(0).shape};
    Dims shape = node.shape(0);
    shape.push_back(Dim::unknown());
    node.output(0).shape = std::move(shape);
  }

  void run(RunContext& node) const override {
    const std::vector<Pieces> rows = cut_each(node, [&](std::string_view text) {
      return delimiter_.empty() ? at_spaces(text) : at_delimiters(text);
    });
    put_rows(node, rows, "");
    const Tensor counts = node.make_output(1, ElementType::kInt64, node.input(0).shape());
    std::ranges::transform(rows, counts.data<int64_t>(), &Pieces::size);
  }

 private:
  bool may_split(int64_t splits) const { return most_splits_ < 0 || splits < most_splits_; }

  Pieces at_delimiters(std::string_view text) const {
    Pieces pieces;
    for (size_t end = text.find(delimiter_);
         end != std::string_view::npos && may_split(std::ssize(pieces));
         end = text.find(delimiter_)) {
      pieces.push_back(text.substr(0, end));
      text.remove_prefix(end + delimiter_.size());
    }
    pieces.push_back(text);
    return pieces;
  }

  Pieces at_spaces(std::string_view text) const {
    Pieces pieces;
    for (text.remove_prefix(run_of(text, true)); !text.empty();
         text.remove_prefix(run_of(text, true))) {
      const std::string_view word = text.substr(0, run_of(text, false));
      if (pieces.empty() || may_split(std::ssize(pieces) - 1)) {
        pieces.push_back(word);
      } else {
        pieces.back() = {pieces.back().data(), word.data() + word.size()};
      }
      text.remove_prefix(word.size());
    }
    return pieces;
  }

  std::string delimiter_;
  int64_t most_splits_;
};

/// Cuts text into characters, into the matches of one pattern, or at the matches of several.
class Tokenizer final : public Operator {
 public:
  explicit Tokenizer(const Attributes& attributes)
      : marks_ends_(attributes.flag("mark")),
        padding_(attributes.string("pad_value")),
        shortest_(attributes.integer("mincharnum")) {
    const std::span<const std::string> separators = attributes.strings("separators");
    const std::string token = attributes.string("tokenexp", "");
    require(separators.empty() != token.empty(), "needs either separators or tokenexp");
    require(shortest_ > 0, "mincharnum should be positive, but is {}", shortest_);
    if (token == "." || (separators.size() == 1 && separators[0].empty())) {
      require(shortest_ == 1, "mincharnum is {}, but each token is one character", shortest_);
    } else if (!token.empty()) {
      token_.emplace(token);
    } else {
      separators_ = std::vector<Regex>(separators.begin(), separators.end());
    }
  }

  void infer(InferContext& node) const override {
    Dims shape = node.shape(0);
    require(shape.size() == 1 || shape.size() == 2, "needs shape [C] or [N,C], got {}", shape);
    shape.push_back(Dim::unknown());
    node.output(0).shape = std::move(shape);
  }

  void run(RunContext& node) const override {
    std::vector<Pieces> rows = cut_each(node, [&](std::string_view text) {
      if (token_) {
        return matches(*token_, text);
      }
      return separators_.empty() ? characters(text) : between_separators(text);
    });
    if (marks_ends_ && !std::ranges::all_of(rows, &Pieces::empty)) {
      for (Pieces& row : rows) {
        row.insert(row.begin(), "\x02");
        row.emplace_back("\x03");
      }
    }
    put_rows(node, rows, padding_);
  }

 private:
  static Pieces characters(std::string_view text) {
    Pieces pieces;
    for (; !text.empty(); text.remove_prefix(pieces.back().size())) {
      pieces.push_back(text.substr(0, first_character(text).bytes));
    }
    return pieces;
  }

  /// The position after the character at `position`, which is past the end if there is none.
  static size_t after_character(std::string_view text, size_t position) {
    return position + (position < text.size() ? first_character(text.substr(position)).bytes : 1);
  }

  bool keep_if_long(Pieces& pieces, std::string_view piece) const {
    const bool is_long = count_characters(piece) >= shortest_;
    if (is_long) {
      pieces.push_back(piece);
    }
    return is_long;
  }

  Pieces matches(const Regex& regex, std::string_view text) const {
    Pieces pieces;
    Regex::Search search(regex, text);
    for (size_t start = 0; start < text.size();) {
      check_cancelled();
      const std::optional<std::string_view> match = search.next(start);
      if (!match) {
        break;
      }
      const size_t begin = match->data() - text.data();
      start = keep_if_long(pieces, *match) ? begin + match->size() : after_character(text, begin);
    }
    return pieces;
  }

  /// Each separator cuts the pieces that the ones before it left.
  Pieces between_separators(std::string_view text) const {
    Pieces pieces = {text};
    for (const Regex& separator : separators_) {
      for (const std::string_view piece : std::exchange(pieces, {})) {
        Regex::Search search(separator, piece);
        for (size_t start = 0; start < piece.size();) {
          check_cancelled();
          const std::string_view match = search.next(start).value_or(piece.substr(piece.size()));
          const size_t begin = match.data() - piece.data();
          keep_if_long(pieces, piece.substr(start, begin - start));
          start = match.empty() ? after_character(piece, begin) : begin + match.size();
        }
      }
    }
    return pieces;
  }

  bool marks_ends_;
  std::string padding_;
  int64_t shortest_;
  std::optional<Regex> token_;
  std::vector<Regex> separators_;
};

}  // namespace

OperatorTable string_splitting_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "StringSplit",
       .create = make<StringSplit>,
       .most_outputs = 2,
       .elements = kStrings,
       .traits = kDynamic},
      {.name = "com.microsoft.Tokenizer",
       .create = make<Tokenizer>,
       .elements = kStrings,
       .traits = kDynamic},
  });
  return kTable;
}

}  // namespace ferrule
