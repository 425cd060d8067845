#include "cli/reports/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "cli/core/console.h"
#include "cli/core/text.h"

namespace ferrule::cli {
namespace {

constexpr size_t kNodesShown = 25;

struct Cost {
  double seconds = 0;
  double flops = 0;
  size_t nodes = 0;

  void add(const Json& step) {
    seconds += step.at("seconds").get<double>();
    flops += step.at("flops").get<double>();
    ++nodes;
  }
};

void write_cost(Json& json, const Cost& cost, const Cost& total, double runs) {
  json["seconds"] = cost.seconds / runs;
  json["flops"] = cost.flops / runs;
  json["share"] = total.seconds > 0 ? cost.seconds / total.seconds : 0;
  json["gflops"] = cost.seconds > 0 ? cost.flops / cost.seconds / 1e9 : 0;
}

std::vector<const Json*> slowest_first(const Json& entries) {
  std::vector<const Json*> order;
  for (const Json& entry : entries) {
    order.push_back(&entry);
  }
  std::stable_sort(order.begin(), order.end(), [](const Json* a, const Json* b) {
    return a->at("seconds").get<double>() > b->at("seconds").get<double>();
  });
  return order;
}

/// The columns that both tables begin with, and then `rest`.
std::vector<std::string> cost_row(const Json& entry, std::vector<std::string> rest) {
  const auto gflops = entry.at("gflops").get<double>();
  rest.insert(rest.begin(), {format_seconds(entry.at("seconds").get<double>()),
                             fmt::format("{:.1f}%", 100 * entry.at("share").get<double>()),
                             gflops > 0 ? fmt::format("{:.1f}", gflops) : ""});
  return rest;
}

void print_nodes(const Json& nodes) {
  std::vector<const Json*> shown = slowest_first(nodes);
  if (verbosity() != Verbosity::kVerbose && shown.size() > kNodesShown) {
    shown.resize(kNodesShown);
    print_heading(
        fmt::format("The slowest {} of {} nodes (-v shows all)", kNodesShown, nodes.size()));
  } else {
    print_heading("Nodes");
  }
  Table table(">>><<<<");
  table.add({"time", "share", "GFLOP/s", "operator", "kernel", "output", "name"});
  for (const Json* node : shown) {
    const Json& shape = node->at("shape");
    table.add(cost_row(*node, {node->at("op"), node->at("kernel"),
                               shape.is_null() ? "" : format_json(shape), node->at("name")}));
  }
  table.print();
}

}  // namespace

Json summarise_profile(const Profile& profile) {
  Json recorded = parse_library_json(profile.summary_json());
  const double runs = std::max(recorded.at("runs").get<double>(), 1.0);
  Json& nodes = recorded.at("steps");

  Cost total;
  std::map<std::string, Cost> by_operator;
  for (const Json& node : nodes) {
    total.add(node);
    by_operator[node.at("op").get<std::string>()].add(node);
  }
  for (Json& node : nodes) {
    Cost cost;
    cost.add(node);
    write_cost(node, cost, total, runs);
    node["calls"] = node.at("calls").get<double>() / runs;
  }
  Json operators = Json::array();
  for (const auto& [name, cost] : by_operator) {
    operators.push_back({{"op", name}, {"nodes", cost.nodes}});
    write_cost(operators.back(), cost, total, runs);
  }

  Json summary = {{"runs", recorded.at("runs")}, {"nodes", nodes}, {"operators", Json::array()}};
  for (const Json* entry : slowest_first(operators)) {
    summary["operators"].push_back(*entry);
  }
  return summary;
}

void print_profile(const Json& summary) {
  print_nodes(summary.at("nodes"));
  print_heading("Operators");
  Table table(">>>><");
  table.add({"time", "share", "GFLOP/s", "nodes", "operator"});
  for (const Json& entry : summary.at("operators")) {
    table.add(cost_row(entry, {format_json(entry.at("nodes")), entry.at("op")}));
  }
  table.print();
}

}  // namespace ferrule::cli
