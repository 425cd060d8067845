#include <unistd.h>

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>

#include "cli/commands/commands.h"
#include "cli/core/arguments.h"
#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/core/files.h"
#include "cli/core/model.h"
#include "cli/core/session_arguments.h"
#include "cli/formats/labels.h"
#include "cli/formats/npy.h"
#include "cli/formats/npz.h"
#include "cli/inputs/inputs.h"
#include "cli/reports/classes.h"
#include "cli/reports/outputs.h"

namespace ferrule::cli {
namespace {

constexpr size_t kDefaultClasses = 5;

struct RunArguments {
  ModelArguments model;
  InputArguments inputs;
  SessionArguments session;
  std::vector<std::string> selected;
  std::string destination;
  int64_t classes = 0;
  std::string labels;

  bool ranks_classes() const { return classes > 0 || !labels.empty(); }
};

void check_destination(const RunArguments& arguments, const CommonOptions& common) {
  const std::string& path = arguments.destination;
  if (path == "-" && (common.json || arguments.ranks_classes())) {
    fail_usage("-o - takes standard output, so it cannot go with --json, --classes or --labels");
  }
  if (path == "-" && isatty(STDOUT_FILENO) != 0) {
    fail_usage("-o - would write a binary file to the terminal");
  }
  if (!is_stream(path) && extension_of(path) != ".npz" && extension_of(path) != ".npy") {
    fail_usage("-o: \"{}\" does not end in .npz or .npy. For JSON, use --json", path);
  }
  check_writable(path);
}

/// The selected outputs, or all of them, each once.
std::vector<std::string> output_names(const Session& session, std::vector<std::string> selected) {
  if (selected.empty()) {
    for (const ferrule_port& port : session.outputs()) {
      selected.emplace_back(port.name);
    }
  }
  std::vector<std::string> names;
  for (const std::string& name : selected) {
    if (std::find(names.begin(), names.end(), name) == names.end()) {
      names.push_back(name);
    }
  }
  return names;
}

void save(const std::string& path, const Outputs& outputs) {
  if (extension_of(path) != ".npy") {
    write_file(path, encode_npz(outputs.names, outputs.values));
  } else if (outputs.values.size() == 1 && outputs.values[0].is_tensor()) {
    write_file(path, encode_npy(outputs.values[0]));
  } else {
    fail("{}: a .npy file holds one tensor; save to .npz, or choose an output with --select", path);
  }
}

void print_as_json(const Outputs& outputs, const std::optional<Classification>& classes,
                   bool with_data) {
  Json result = {{"outputs", Json::array()}};
  for (size_t i = 0; i < outputs.names.size(); ++i) {
    result["outputs"].push_back(describe_as_json(outputs.names[i], outputs.values[i], with_data));
  }
  if (classes) {
    result["classes"] = classes_to_json(*classes);
  }
  print_json(result);
}

int run(const RunArguments& arguments, const CommonOptions& common) {
  const bool saves = !arguments.destination.empty();
  if (saves) {
    check_destination(arguments, common);
  }
  const SessionOptions options = arguments.session.make();
  const std::vector<std::string> labels =
      arguments.labels.empty() ? std::vector<std::string>() : read_labels(arguments.labels);

  const Session session(make_environment(common), ModelFile(arguments.model).source(), options);
  const Inputs inputs(session, arguments.inputs, arguments.model.name);
  Outputs outputs{.names = output_names(session, arguments.selected)};
  outputs.values = session.run(inputs.values(), outputs.names);

  if (saves) {
    save(arguments.destination, outputs);
    if (arguments.destination == "-") {
      return kExitSuccess;
    }
    report_progress("saved " + arguments.destination);
  }
  std::optional<Classification> classes;
  if (arguments.ranks_classes()) {
    classes =
        classify(outputs, arguments.classes > 0 ? arguments.classes : kDefaultClasses, labels);
  }
  if (common.json) {
    print_as_json(outputs, classes, !saves && !classes);
  } else if (classes) {
    print_classes(*classes);
  } else {
    print_outputs(outputs);
  }
  return kExitSuccess;
}

}  // namespace

Command run_command() {
  const auto arguments = std::make_shared<RunArguments>();
  Command command{
      .name = "run",
      .summary = "Run a model on input files, and show or save its outputs",
      .examples =
          {"ferrule run model.onnx photo.jpg --preset imagenet --classes 3 --labels labels.txt",
           "ferrule run model.onnx input_ids=ids.npy attention_mask=mask.npy -o out.npz",
           "ferrule run hf:Xenova/all-MiniLM-L6-v2 tokens.npz",
           "echo '{\"x\": [[1, 2, 3]]}' | ferrule run model.onnx - --json"},
      .options = {{"-o,--output", "OUT.npz", "Save the outputs for NumPy; one may go to OUT.npy",
                   set_text(arguments->destination)},
                  {"--select", "NAME", "Give only this output; may be repeated",
                   append_text(arguments->selected), Option::kRepeated},
                  {"--classes", "N", "Show the N most likely classes",
                   set_integer(arguments->classes, 1)},
                  {"--labels", "FILE", "Their names: lines of text, a JSON list, or a config.json",
                   set_text(arguments->labels)}},
      .execute = [arguments](const CommonOptions& common) { return run(*arguments, common); }};
  add_model_options(command, arguments->model);
  arguments->session.add_options(command);
  add_input_options(command, arguments->inputs);
  return command;
}

}  // namespace ferrule::cli
