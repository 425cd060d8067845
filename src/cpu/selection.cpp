#include "cpu/selection.h"

#include "cpu/steps/steps.h"

namespace ferrule::cpu {

void select_tuned_steps(Compiler& compiler) {
  for (const Node* node : compiler.nodes()) {
    compiler.add(portable_step(*node));
  }
}

}  // namespace ferrule::cpu
