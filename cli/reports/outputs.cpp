#include "cli/reports/outputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/core/console.h"
#include "cli/core/text.h"
#include "cli/formats/elements.h"
#include "cli/formats/json_values.h"

namespace ferrule::cli {
namespace {

constexpr size_t kElementsShown = 10;
constexpr size_t kItemsShown = 4;

std::string format_element(const Value& tensor, size_t index) {
  if (tensor.element_type() == FERRULE_STRING) {
    return fmt::format("\"{}\"", get_string(tensor, index));
  }
  if (is_floating(tensor.element_type())) {
    const double value = to_double(get_element(tensor, index));
    return std::isnan(value) ? "nan" : fmt::format("{:.6g}", value);
  }
  return format_json(element_to_json(tensor, index));
}

/// The first elements, each after its key if there are `keys`.
std::string preview(const Value& tensor, const Value& keys = {}) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < std::min(tensor.element_count(), kElementsShown); ++i) {
    parts.push_back((keys ? format_element(keys, i) + ": " : "") + format_element(tensor, i));
  }
  if (tensor.element_count() > kElementsShown) {
    parts.emplace_back("...");
  }
  return join(parts, ", ");
}

/// The range and mean of the finite elements, and how many others there are.
std::string statistics(const Value& tensor) {
  size_t finite = 0;
  size_t nans = 0;
  size_t least_at = 0;
  size_t most_at = 0;
  Number least;
  Number most;
  double sum = 0;
  for (size_t i = 0; i < tensor.element_count(); ++i) {
    const Number number = get_element(tensor, i);
    const double value = to_double(number);
    nans += std::isnan(value) ? 1 : 0;
    if (!std::isfinite(value)) {
      continue;
    }
    if (finite == 0 || number < least) {
      least = number;
      least_at = i;
    }
    if (finite == 0 || number > most) {
      most = number;
      most_at = i;
    }
    sum += value;
    ++finite;
  }

  std::vector<std::string> parts;
  if (finite > 0) {
    parts.push_back(fmt::format("min {}, max {}, mean {:.6g}", format_element(tensor, least_at),
                                format_element(tensor, most_at),
                                sum / static_cast<double>(finite)));
  }
  if (nans > 0) {
    parts.push_back(fmt::format("{} NaN", nans));
  }
  if (const size_t infinite = tensor.element_count() - finite - nans; infinite > 0) {
    parts.push_back(fmt::format("{} infinite", infinite));
  }
  return join(parts, ", ");
}

void print_tensor(const Value& tensor, const std::string& indent) {
  if (is_complex(tensor.element_type())) {
    print_line(indent + "real and imaginary parts: " + preview(complex_as_pairs(tensor)));
  } else if (tensor.element_count() > 0) {
    print_line(indent + preview(tensor));
  }
  if (is_real(tensor.element_type()) && tensor.element_count() > kElementsShown) {
    print_line(indent + statistics(tensor));
  }
}

void print_value(const std::string& name, const Value& value, const std::string& indent) {
  print_line(fmt::format("{}{}: {}", indent, name, describe_value(value)));
  const std::string inner = indent + "  ";
  if (value.is_tensor()) {
    print_tensor(value, inner);
  } else if (value.kind() == FERRULE_VALUE_MAP) {
    print_line(inner + preview(value.item(1), value.item(0)));
  } else {
    for (size_t i = 0; i < std::min(value.item_count(), kItemsShown); ++i) {
      print_value(std::to_string(i), value.item(i), inner);
    }
    if (value.item_count() > kItemsShown) {
      print_line(inner + "...");
    }
  }
}

std::string type_name(const Value& value) {
  switch (value.kind()) {
    case FERRULE_VALUE_TENSOR: return std::string(element_type_name(value.element_type()));
    case FERRULE_VALUE_SEQUENCE: return "sequence";
    case FERRULE_VALUE_MAP: return "map";
    default: return "none";
  }
}

}  // namespace

void print_outputs(const Outputs& outputs) {
  for (size_t i = 0; i < outputs.names.size(); ++i) {
    print_value(outputs.names[i], outputs.values[i], "");
  }
}

Json describe_as_json(const std::string& name, const Value& value, bool with_data) {
  Json json = {{"name", name}, {"type", type_name(value)}};
  if (value.is_tensor()) {
    json["shape"] = std::vector<int64_t>(value.shape().begin(), value.shape().end());
  }
  if (with_data) {
    json["data"] = value_to_json(value);
  }
  return json;
}

}  // namespace ferrule::cli
