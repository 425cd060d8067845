#include "optimize/optimize.h"

#include <algorithm>
#include <vector>

#include "optimize/rewrite.h"
#include "optimize/widen.h"

namespace ferrule {

void optimize(Graph& graph, Optimization level, std::span<const std::string_view> fusions,
              Team& team) {
  if (level == Optimization::kNone) {
    widen_narrow_floats(graph);
    return;
  }
  std::vector<Rule> rules;
  const auto add = [&](Rules more) {
    std::ranges::copy_if(more, std::back_inserter(rules), [&](const Rule& rule) {
      return rule.fusion.empty() || std::ranges::find(fusions, rule.fusion) != fusions.end();
    });
  };

  // Clean-up stays within standard ONNX, and keeps the file's element types.
  Folder folder(graph, team);
  add(identity_rules());
  add(convolution_rules());
  rewrite(graph, rules, folder);

  widen_narrow_floats(graph);
  folder.allow_dequantizing();
  if (level == Optimization::kAll) {
    add(activation_fusions());
    add(norm_fusions());
    add(group_norm_fusions());
    add(attention_fusions());
  }
  rewrite(graph, rules, folder);
}

}  // namespace ferrule
