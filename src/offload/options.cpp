#include "offload/options.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

#include "base/ascii.h"
#include "base/error.h"

namespace ferrule {
namespace {

template <typename T>
T parse_number(std::string_view digits, std::string_view subject, const char* expected) {
  digits = trimmed(digits);
  T number{};
  const char* end = digits.data() + digits.size();
  const auto [stop, error] = std::from_chars(digits.data(), end, number);
  require(error == std::errc() && stop == end, "{}: \"{}\" is not {}", subject, digits, expected);
  return number;
}

/// The two sides of "name=value". A name may itself hold an equals sign.
std::pair<std::string, std::string_view> sides_of(std::string_view item, std::string_view quoted,
                                                  const char* example) {
  const size_t equals = item.rfind('=');
  require(equals != std::string_view::npos && equals > 0, "{} should be like {}", quoted, example);
  return {std::string(trimmed(item.substr(0, equals))), item.substr(equals + 1)};
}

std::vector<SizeItem> parse_sizes(std::string_view key, std::string_view list, bool has_choices) {
  constexpr int64_t kLargestSize = INT32_MAX;
  std::vector<SizeItem> items;
  for (const std::string& item : list_items(list)) {
    const std::string quoted = text("{}: \"{}\"", key, item);
    const auto [name, choices] =
        sides_of(item, quoted, has_choices ? "batch=1|4|32" : "batch=32 or pixels=8x3x224x224");
    require(std::ranges::count(items, name, &SizeItem::name) == 0, "{}: \"{}\" is given twice",
            quoted, name);
    SizeItem& parsed = items.emplace_back(SizeItem{quoted, name});
    for (const std::string_view choice : split(choices, has_choices ? "|" : "")) {
      std::vector<int64_t>& sizes = parsed.choices.emplace_back();
      for (const std::string_view size : split(choice, "xX")) {
        sizes.push_back(parse_number<int64_t>(size, quoted, "a size"));
        require(sizes.back() >= 1 && sizes.back() <= kLargestSize, "{}: a size is from 1 to {}",
                quoted, kLargestSize);
      }
    }
  }
  return items;
}

std::map<std::string, double> parse_pad_values(std::string_view list) {
  std::map<std::string, double> values;
  for (const std::string& item : list_items(list)) {
    const std::string quoted = text("pad_values: \"{}\"", item);
    const auto [name, value] = sides_of(item, quoted, "attention_mask=0");
    require(values.emplace(name, parse_number<double>(value, quoted, "a number")).second,
            "{}: \"{}\" is given twice", quoted, name);
  }
  return values;
}

}  // namespace

std::vector<std::string> list_items(std::string_view list) {
  std::vector<std::string> items;
  for (const std::string_view item : split(list, ",")) {
    if (!trimmed(item).empty()) {
      items.emplace_back(trimmed(item));
    }
  }
  return items;
}

bool is_placement_option(std::string_view key) {
  constexpr std::array kKeys = {"block_nodes", "block_ops",      "block_tensors",
                                "min_ops",     "max_partitions", "strict",
                                "max_shapes",  "buckets",        "pad_values"};
  return std::ranges::count(kKeys, lower_case(key)) > 0;
}

PlacementOptions parse_placement_options(const std::map<std::string, std::string>& options) {
  PlacementOptions parsed;
  for (const auto& [given_key, value] : options) {
    const std::string key = lower_case(given_key);
    if (key == "block_nodes") {
      parsed.block_nodes = list_items(value);
    } else if (key == "block_ops") {
      parsed.block_ops = list_items(value);
    } else if (key == "block_tensors") {
      parsed.block_tensors = list_items(value);
    } else if (key == "min_ops") {
      parsed.min_ops = parse_number<size_t>(value, key, "a count");
    } else if (key == "max_partitions") {
      parsed.max_partitions = parse_number<size_t>(value, key, "a count");
    } else if (key == "strict") {
      parsed.strict = parse_switch(key, value);
    } else if (key == "max_shapes") {
      parsed.max_shapes = parse_sizes(key, value, false);
    } else if (key == "buckets") {
      parsed.buckets = parse_sizes(key, value, true);
    } else if (key == "pad_values") {
      parsed.pad_values = parse_pad_values(value);
    } else {
      parsed.device.emplace(given_key, value);
    }
  }
  require(parsed.pad_values.empty() || !parsed.max_shapes.empty() || !parsed.buckets.empty(),
          "pad_values has no effect without max_shapes or buckets");
  return parsed;
}

}  // namespace ferrule
