#include "ops/linear/einsum_equation.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/ascii.h"
#include "base/error.h"

namespace ferrule {
namespace {

constexpr std::string_view kLetters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

bool has_ellipsis(std::string_view term) {
  return term.find('.') != std::string_view::npos;
}

std::string parse_term(std::string term, const std::string& equation) {
  const size_t ellipsis = term.find("...");
  if (ellipsis != std::string::npos) {
    term.erase(ellipsis, 3);
  }
  require(term.find_first_not_of(kLetters) == std::string::npos,
          "each term of equation \"{}\" should be letters and at most one ellipsis", equation);
  return ellipsis == std::string::npos ? term : term.insert(ellipsis, ".");
}

/// Ellipses line up at their ends, as in broadcasting.
Labels labels_of(std::string_view term, size_t ellipsis_rank) {
  Labels labels;
  for (const char letter : term) {
    if (letter != '.') {
      labels.push_back(letter);
      continue;
    }
    for (size_t label = kLabelCount - ellipsis_rank; label < kLabelCount; ++label) {
      labels.push_back(static_cast<int64_t>(label));
    }
  }
  return labels;
}

}  // namespace

bool has_label(const Labels& labels, int64_t label) {
  return std::ranges::find(labels, label) != labels.end();
}

Dims Contraction::sizes_of(const Labels& labels) const {
  Dims result;
  for (const int64_t label : labels) {
    result.push_back(sizes[label]);
  }
  return result;
}

EinsumEquation::EinsumEquation(std::string text) : text_(std::move(text)) {
  std::erase(text_, ' ');
  const size_t arrow = text_.find("->");
  const std::string left = text_.substr(0, arrow);
  for (const std::string_view term : split(left, ",")) {
    inputs_.push_back(parse_term(std::string(term), text_));
  }
  if (arrow == std::string::npos) {
    output_ = ".";
    for (const char letter : kLetters) {
      output_.append(std::ranges::count(left, letter) == 1 ? 1 : 0, letter);
    }
    return;
  }
  output_ = parse_term(text_.substr(arrow + 2), text_);
  for (const char letter : kLetters) {
    const bool is_read = left.find(letter) != std::string::npos;
    require(std::ranges::count(output_, letter) <= (is_read ? 1 : 0),
            "the result of equation \"{}\" repeats \"{}\", or no operand has it", text_, letter);
  }
}

void EinsumEquation::require_operands(size_t count) const {
  require(count == inputs_.size(), "equation \"{}\" has {} operands, but there are {} inputs",
          text_, inputs_.size(), count);
}

std::optional<size_t> EinsumEquation::rank(size_t operand) const {
  return has_ellipsis(inputs_[operand]) ? std::nullopt : std::optional(inputs_[operand].size());
}

Contraction EinsumEquation::fit(std::span<const Dims> shapes) const {
  require_operands(shapes.size());
  Contraction result{.sizes = Dims(kLabelCount, 1)};
  size_t widest_ellipsis = 0;
  for (size_t operand = 0; operand < shapes.size(); ++operand) {
    const std::string& term = inputs_[operand];
    const Dims& shape = shapes[operand];
    const size_t letters = term.size() - (has_ellipsis(term) ? 1 : 0);
    require(shape.size() <= kMostDimensions &&
                (has_ellipsis(term) ? shape.size() >= letters : shape.size() == letters),
            "input {} has shape {}, which does not fit equation \"{}\"", operand, shape, text_);
    widest_ellipsis = std::max(widest_ellipsis, shape.size() - letters);
    const Labels& labels = result.inputs.emplace_back(labels_of(term, shape.size() - letters));
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      Dim& size = result.sizes[labels[axis]];
      const Dim& first = shape[std::ranges::find(labels, labels[axis]) - labels.begin()];
      require(compatible(first, shape[axis]) &&
                  (compatible(size, shape[axis]) || size == 1 || shape[axis] == 1),
              "axis {} of input {} has size {}, but equation \"{}\" needs {}", axis, operand,
              shape[axis], text_, size);
      size = broadcast({&size, 1}, {&shape[axis], 1})[0];
    }
  }
  result.output = labels_of(output_, widest_ellipsis);
  return result;
}

}  // namespace ferrule
