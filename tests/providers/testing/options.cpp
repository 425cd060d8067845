#include "options.h"

#include <random>
#include <sstream>
#include <type_traits>

#include "ferrule/ferrule.hpp"

namespace testing_provider {
namespace {

template <typename T>
bool parse(const std::string& text, T& field) {
  std::istringstream stream(text);
  if constexpr (std::is_same_v<T, Names>) {
    for (std::string name; std::getline(stream >> std::ws, name, ',');) {
      field.insert(name);
    }
  } else if constexpr (std::is_same_v<T, std::string>) {
    field = text;
  } else if constexpr (std::is_same_v<T, bool>) {
    field = text == "1" || text == "True";
    return field || text == "0" || text == "False";
  } else {
    return stream >> field && stream.eof();
  }
  return true;
}

}  // namespace

void Options::set(std::string_view key, const std::string& value) {
  bool is_set = false;
  const auto option = [&](std::string_view name, auto& field) {
    is_set = is_set || (key == name && parse(value, field));
  };
  option("ops", ops);
  option("decline_ops", decline_ops);
  option("share", share);
  option("seed", seed);
  option("fusions", fusions);
  option("host_memory", host_memory);
  option("static_shapes", static_shapes);
  option("engine", engine);
  option("fail_compile_ops", fail_compile_ops);
  option("fail_compile_from", fail_compile_from);
  option("lose_at_run", lose_at_run);
  option("fault_node", fault_node);
  option("fault", fault);
  option("fault_size", fault_size);
  option("fault_above", fault_above);
  option("fault_with", fault_with);
  option("fault_inside", fault_inside);
  option("defect", defect);
  if (!is_set) {
    throw ferrule::Error(FERRULE_INVALID_ARGUMENT,
                         "there is no option " + std::string(key) + "=" + value);
  }
}

const char* Options::reason_to_decline(const ferrule_graph_node& node) const {
  if (decline_ops.contains(node.op) || (!ops.empty() && !ops.contains(node.op))) {
    return "it was told not to take this operator";
  }
  if (share < 1) {
    const std::string key = std::string(identity_of(node)) + "/" + std::to_string(seed);
    std::seed_seq seeds(key.begin(), key.end());
    if (static_cast<double>(std::mt19937(seeds)()) >= share * 0x1p32) {
      return "it was not drawn";
    }
  }
  return nullptr;
}

std::string_view identity_of(const ferrule_graph_node& node) {
  const std::string_view label = node.label;  // node 41 "name" (Add), or node 41 (Add)
  const size_t quote = label.find('"');
  if (quote != std::string_view::npos) {
    return label.substr(quote + 1, label.rfind('"') - quote - 1);
  }
  const size_t begin = label.find(' ') + 1;
  return label.substr(begin, label.find(' ', begin) - begin);
}

}  // namespace testing_provider
