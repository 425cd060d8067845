#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/core/json.h"
#include "cli/core/model.h"
#include "cli/core/text.h"

namespace ferrule::cli {
namespace {

/// Some models keep a vocabulary or a whole configuration in their metadata.
constexpr size_t kLongestText = 200;

std::string text_of(const Json& json) {
  if (json.is_null()) {
    return "";
  }
  return json.is_string() ? json.get<std::string>() : format_json(json);
}

std::string shortened(std::string text) {
  if (text.size() <= kLongestText || verbosity() == Verbosity::kVerbose) {
    return text;
  }
  size_t end = kLongestText;
  while ((text[end] & 0xC0) == 0x80) {
    --end;
  }
  return text.substr(0, end) + "... (-v shows all)";
}

void print_overview(const std::string& name, const Json& model) {
  std::vector<std::string> opsets;
  for (const auto& opset : model.at("opsets").items()) {
    opsets.push_back(fmt::format("{} {}", opset.key().empty() ? "ai.onnx" : opset.key(),
                                 text_of(opset.value())));
  }
  const auto field = [&](const char* key) { return text_of(model.at(key)); };
  const std::vector<std::vector<std::string>> rows = {
      {"Model", name},
      {"Producer", std::string(trim(field("producer_name") + " " + field("producer_version")))},
      {"Graph", field("graph_name")},
      {"Domain", field("domain")},
      {"Description", shortened(field("description"))},
      {"IR version", field("ir_version")},
      {"Opsets", join(opsets, ", ")},
      {"Nodes", field("nodes")},
      {"Parameters", fmt::format("{} ({})", field("parameters"),
                                 format_bytes(model.at("weight_bytes").get<double>()))},
  };
  Table table("<<", 0);
  for (const std::vector<std::string>& row : rows) {
    if (!row[1].empty()) {
      table.add(row);
    }
  }
  table.print();
}

std::string format_declared_shape(const Json& shape) {
  std::vector<std::string> sizes;
  for (const Json& size : shape) {
    sizes.push_back(size.is_null() ? "?" : text_of(size));
  }
  return fmt::format("[{}]", shape.is_null() ? "..." : join(sizes, ","));
}

void print_ports(std::string_view title, const Json& ports) {
  print_heading(title);
  Table table("<<<");
  for (const Json& port : ports) {
    const std::string type = text_of(port.at("type"));
    if (type.starts_with("tensor")) {
      table.add({text_of(port.at("name")), text_of(port.at("element_type")),
                 format_declared_shape(port.at("shape"))});
    } else {
      table.add({text_of(port.at("name")), type});
    }
  }
  table.print();
}

void print_metadata(const Json& metadata) {
  print_heading("Metadata");
  Table table("<<");
  for (const auto& entry : metadata.items()) {
    table.add({entry.key(), shortened(text_of(entry.value()))});
  }
  table.print();
}

void print_operators(const Json& operators) {
  std::vector<std::pair<int64_t, std::string>> counts;
  for (const auto& entry : operators.items()) {
    counts.emplace_back(entry.value().get<int64_t>(), entry.key());
  }
  std::sort(counts.begin(), counts.end(), [](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first : a.second < b.second;
  });
  print_heading("Operators");
  Table table("><");
  for (const auto& [count, name] : counts) {
    table.add({std::to_string(count), name});
  }
  table.print();
}

void print_model(const std::string& name, const Json& model) {
  print_overview(name, model);
  print_ports("Inputs", model.at("inputs"));
  print_ports("Outputs", model.at("outputs"));
  if (!model.at("metadata").empty()) {
    print_metadata(model.at("metadata"));
  }
  print_operators(model.at("operators"));

  const Json& problems = model.at("problems");
  print_heading(problems.empty() ? "No problems found."
                                 : "It cannot run: " + counted(problems.size(), "problem"));
  for (const Json& problem : problems) {
    print_line("  " + text_of(problem));
  }
}

int inspect(const ModelArguments& arguments, const CommonOptions& common) {
  const Json model = parse_library_json(ModelFile(arguments).source().inspect_json());
  if (common.json) {
    print_json(model);
  } else {
    print_model(arguments.name, model);
  }
  return model.at("problems").empty() ? kExitSuccess : kExitFailure;
}

}  // namespace

Command inspect_command() {
  const auto model = std::make_shared<ModelArguments>();
  Command command{
      .name = "inspect",
      .summary = "Describe a model, and list everything that would stop it from running",
      .examples = {"ferrule inspect model.onnx",
                   "ferrule inspect hf:Xenova/all-MiniLM-L6-v2/onnx/model.onnx --json"},
      .execute = [model](const CommonOptions& common) { return inspect(*model, common); }};
  add_model_options(command, *model);
  return command;
}

}  // namespace ferrule::cli
