#include "cli/reports/classes.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <numeric>

#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/formats/elements.h"
#include "cli/formats/json_values.h"

namespace ferrule::cli {
namespace {

/// How far from 1 probabilities may sum: enough for rounding to bfloat16.
constexpr double kSumTolerance = 0.01;

/// The scores in a row, or 0 if the value is not scores. Some networks end in [batch,classes,1,1].
size_t count_classes(const Value& value) {
  std::span<const int64_t> shape = value.shape();
  while (shape.size() > 2 && shape.back() == 1) {
    shape = shape.first(shape.size() - 1);
  }
  return is_floating(value.element_type()) && !shape.empty() && shape.back() > 1 ? shape.back() : 0;
}

size_t find_scores(const Outputs& outputs, size_t label_count) {
  std::string found;
  for (size_t i = 0; i < outputs.values.size(); ++i) {
    const size_t classes = count_classes(outputs.values[i]);
    if (classes > 0 && (label_count == 0 || classes == label_count)) {
      return i;
    }
    found += fmt::format("\n{}: {}", outputs.names[i], describe_value(outputs.values[i]));
  }
  if (label_count > 0) {
    fail("the labels name {} classes, but no output has that many scores in a row:{}", label_count,
         found);
  }
  fail("--classes needs a floating-point output with two or more scores in a row:{}", found);
}

bool are_probabilities(std::span<const double> row) {
  return std::all_of(row.begin(), row.end(), [](double score) { return score >= 0; }) &&
         std::abs(std::accumulate(row.begin(), row.end(), 0.0) - 1) <= kSumTolerance;
}

void apply_softmax(std::span<double> row) {
  const double most = *std::max_element(row.begin(), row.end());
  double total = 0;
  for (double& score : row) {
    score = score == most ? 1 : std::exp(score - most);  // The largest may be infinite.
    total += score;
  }
  for (double& score : row) {
    score /= total;
  }
}

std::vector<RankedClass> rank(std::span<const double> scores, bool needs_softmax, size_t best,
                              const std::vector<std::string>& labels) {
  std::vector<double> probabilities(scores.begin(), scores.end());
  if (needs_softmax) {
    apply_softmax(probabilities);
  }
  std::vector<size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return scores[a] > scores[b]; });
  std::vector<RankedClass> ranked;
  for (const size_t i : std::span(order).first(std::min(best, order.size()))) {
    ranked.push_back({i, labels.empty() ? "" : labels[i], scores[i], probabilities[i]});
  }
  return ranked;
}

}  // namespace

Classification classify(const Outputs& outputs, size_t best,
                        const std::vector<std::string>& labels) {
  const size_t chosen = find_scores(outputs, labels.size());
  Classification result{.output = outputs.names[chosen]};
  const Value wide = convert(outputs.values[chosen], FERRULE_FLOAT64);
  const std::span<const double> scores = wide.data<double>();
  if (std::any_of(scores.begin(), scores.end(), [](double score) { return std::isnan(score); })) {
    fail("output \"{}\" holds NaN, so its classes cannot be ranked", result.output);
  }

  std::vector<std::span<const double>> rows;
  const size_t classes = count_classes(wide);
  for (size_t at = 0; at < scores.size(); at += classes) {
    rows.push_back(scores.subspan(at, classes));
  }
  const bool needs_softmax = !std::all_of(rows.begin(), rows.end(), are_probabilities);
  report_detail(fmt::format("classes: output \"{}\", {}", result.output,
                            needs_softmax ? "through softmax" : "which holds probabilities"));
  for (const std::span<const double> row : rows) {
    result.rows.push_back(rank(row, needs_softmax, best, labels));
  }
  return result;
}

void print_classes(const Classification& classification) {
  const bool several = classification.rows.size() > 1;
  for (size_t row = 0; row < classification.rows.size(); ++row) {
    if (several) {
      print_line(fmt::format("{}[{}]:", classification.output, row));
    }
    Table table("><", several ? 2 : 0);
    for (const RankedClass& entry : classification.rows[row]) {
      table.add({fmt::format("{:.2f}%", 100 * entry.probability),
                 entry.label.empty() ? fmt::format("class {}", entry.index) : entry.label});
    }
    table.print();
  }
}

Json classes_to_json(const Classification& classification) {
  Json rows = Json::array();
  for (const std::vector<RankedClass>& row : classification.rows) {
    Json& list = rows.emplace_back(Json::array());
    for (const RankedClass& entry : row) {
      list.push_back({{"index", entry.index},
                      {"label", entry.label.empty() ? Json() : Json(entry.label)},
                      {"probability", real_to_json(entry.probability, FERRULE_FLOAT32)},
                      {"score", real_to_json(entry.score, FERRULE_FLOAT32)}});
    }
  }
  return rows;
}

}  // namespace ferrule::cli
