#include "ops/registry.h"

#include <algorithm>
#include <array>

namespace ferrule {

#define FERRULE_OPERATOR_TABLE(table) OperatorTable table();
#include "operator_tables.inc"
#undef FERRULE_OPERATOR_TABLE

namespace {

#define FERRULE_OPERATOR_TABLE(table) table,
constexpr std::array kTables = {
#include "operator_tables.inc"
};
#undef FERRULE_OPERATOR_TABLE

}  // namespace

const OperatorSpec* find_operator(std::string_view name) {
  for (const auto& table : kTables) {
    for (const OperatorSpec& spec : table()) {
      if (spec.name == name) {
        return &spec;
      }
    }
  }
  return nullptr;
}

std::vector<const OperatorSpec*> all_operators() {
  std::vector<const OperatorSpec*> specs;
  for (const auto& table : kTables) {
    for (const OperatorSpec& spec : table()) {
      specs.push_back(&spec);
    }
  }
  std::ranges::sort(specs, {}, &OperatorSpec::name);
  return specs;
}

}  // namespace ferrule
