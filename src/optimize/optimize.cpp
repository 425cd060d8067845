#include "optimize/optimize.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "optimize/rewrite.h"
#include "optimize/widen.h"
#include "optimize/zero_denormals.h"

namespace ferrule {
namespace {

std::vector<Rule> all_rules(bool with_fusions) {
  constexpr std::array kCleanUp = {identity_rules, convolution_rules};
  constexpr std::array kFusions = {activation_fusions, norm_fusions, group_norm_fusions,
                                   attention_fusions, integer_product_fusions};
  std::vector<Rule> rules;
  for (const auto table : kCleanUp) {
    std::ranges::copy(table(), std::back_inserter(rules));
  }
  for (const auto table : std::span(kFusions).first(with_fusions ? kFusions.size() : 0)) {
    std::ranges::copy(table(), std::back_inserter(rules));
  }
  return rules;
}

bool dequantizes(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const Node& node) {
    return node.op == "DequantizeLinear" || std::ranges::any_of(node.bodies, [](const Body& body) {
             return dequantizes(*body.graph);
           });
  });
}

}  // namespace

std::vector<std::string> rewrite_names() {
  std::set<std::string_view> names = {kFoldConstants, kInlineBranch, kMergeDuplicates,
                                      kZeroDenormalWeights};
  for (const Rule& rule : all_rules(true)) {
    names.insert(rule.name);
  }
  return {names.begin(), names.end()};
}

Optimizer::Optimizer(const Graph& graph, Optimization level, RewriteLimits limits, Team& team)
    : level_(level), folder_(graph, team), journal_(std::move(limits)) {}

void Optimizer::clean_up(Graph& graph) {
  rewrite_with(graph, false, {});
}

void Optimizer::fuse(Graph& graph, Fusions fusions) {
  if (level_ == Optimization::kAll && !fusions.empty()) {
    rewrite_with(graph, true, fusions);
  }
}

void Optimizer::finish_for_host(Graph& graph, Fusions fusions) {
  widen_narrow_floats(graph);
  if (dequantizes(graph)) {
    fuse(graph, fusions);  // Some fusions need to see the codes of weights.
  }
  folder_.allow_dequantizing();
  rewrite_with(graph, level_ == Optimization::kAll, fusions);
  if (level_ != Optimization::kNone) {
    zero_denormal_weights(graph, journal_, folder_.team());
  }
}

void Optimizer::rewrite_with(Graph& graph, bool may_fuse, Fusions fusions) {
  if (level_ == Optimization::kNone) {
    return;
  }
  std::vector<Rule> rules = all_rules(may_fuse);
  std::erase_if(rules, [&](const Rule& rule) {
    return !rule.fusion.empty() && std::ranges::count(fusions, rule.fusion) == 0;
  });
  rewrite(graph, rules, folder_, journal_);
}

}  // namespace ferrule
