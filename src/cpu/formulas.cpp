#include "cpu/formulas.h"

#include <utility>

#include "cpu/steps/steps.h"
#include "kernels/formula.h"

namespace ferrule::cpu {

void Formulas::add(const Node& node, const Taken& taken) {
  const Value* result = node.output(0);
  std::vector<const Node*> tree;
  for (size_t index = 0; index < node.inputs().size(); ++index) {
    const auto found = waiting_.find(node.input(index));
    if (found != waiting_.end() && index < operand_count(node) &&
        tree.size() + found->second.size() < kernels::kMostOperations) {
      tree.insert(tree.end(), found->second.begin(), found->second.end());
      waiting_.erase(found);
    } else {
      finish(node.input(index));
    }
  }
  tree.push_back(&node);
  waiting_[result] = std::move(tree);

  const Node* reader = compiler_.sole_reader(result);
  if (reader == nullptr || taken.contains(reader) || !is_term(compiler_, *reader) ||
      !result->type.shape || result->type.shape != reader->output(0)->type.shape) {
    finish(result);
  }
}

void Formulas::finish_inputs_of(const Node& node) {
  for (const Value* input : node.inputs()) {
    finish(input);
  }
}

void Formulas::finish(const Value* value) {
  if (const auto tree = waiting_.extract(value)) {
    compiler_.add(formula_step(compiler_, tree.mapped()));
  }
}

}  // namespace ferrule::cpu
