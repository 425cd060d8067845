// ferrule verify: whether a model's results are right, and if not, what is at fault.

#include <algorithm>
#include <memory>

#include "cli/commands/commands.h"
#include "cli/core/arguments.h"
#include "cli/core/failure.h"
#include "cli/core/files.h"
#include "cli/core/model.h"
#include "cli/core/session_arguments.h"
#include "cli/core/text.h"
#include "cli/formats/elements.h"
#include "cli/formats/npz.h"
#include "cli/inputs/input_file.h"
#include "cli/inputs/sample_values.h"
#include "cli/reports/diagnosis.h"

namespace ferrule::cli {
namespace {

struct VerifyArguments {
  ModelArguments model;
  SessionArguments session;
  InputArguments inputs;
  std::vector<ShapeRequest> shapes;
  int64_t seed = 0;
  std::string expected;
  double rtol = FERRULE_VERIFY_RTOL;
  double atol = FERRULE_VERIFY_ATOL;
  std::string destination;
};

using OwnedValues = std::vector<std::pair<std::string, Value>>;

/// Unnamed entries are the outputs, in order. A name may also be that of an inner tensor.
OwnedValues read_expected(const std::string& path, const Session& session) {
  const std::vector<ferrule_port> outputs = session.outputs();
  OwnedValues values;
  size_t next = 0;
  for (const InputEntry& entry : open_input_file(path, nullptr, {})) {
    auto output = std::find_if(outputs.begin(), outputs.end(),
                               [&](const ferrule_port& port) { return port.name == entry.key; });
    if (output == outputs.end() && (is_unnamed(entry) || entry.key_is_a_hint)) {
      if (next == outputs.size()) {
        fail("no output is left for {}: the model has {}", entry.origin, outputs.size());
      }
      output = outputs.begin() + static_cast<ptrdiff_t>(next++);
    }
    const ferrule_port inner{.name = entry.key.c_str(),
                             .type = "tensor(float)",
                             .kind = FERRULE_VALUE_TENSOR,
                             .element_type = FERRULE_FLOAT32,
                             .rank = -1};
    const ferrule_port& port = output == outputs.end() ? inner : *output;
    values.emplace_back(port.name, within(entry.origin, [&] { return entry.read(port); }));
  }
  if (values.empty()) {
    fail("{} holds no array", display_name(path));
  }
  return values;
}

/// The path without its extension. Files that the user did not name are never replaced.
std::string stem_for_minimal_model(const std::string& destination) {
  if (!destination.empty()) {
    return destination.substr(0, destination.rfind('.'));
  }
  std::string stem = "minimal";
  for (int copy = 2; file_exists(stem + ".onnx") || file_exists(stem + ".npz"); ++copy) {
    stem = fmt::format("minimal-{}", copy);
  }
  return stem;
}

void save_minimal_model(const Diagnosis& diagnosis, const std::string& destination) {
  std::vector<std::string> names;
  std::vector<Value> values;
  std::vector<std::string> kinds;
  for (auto& [name, value] : diagnosis.inputs()) {
    kinds.push_back(fmt::format("{}: {}", name, describe_value(value)));
    names.push_back(std::move(name));
    values.push_back(std::move(value));
  }
  const std::string stem = stem_for_minimal_model(destination);
  const std::string path = destination.empty() ? stem + ".onnx" : destination;
  const std::span<const std::byte> model = diagnosis.model();
  write_file(stem + ".npz", encode_npz(names, values));
  write_file(path, {reinterpret_cast<const char*>(model.data()), model.size()});
  report_progress(fmt::format("saved {}, which shows it on the inputs in {}.npz ({})", path, stem,
                              join(kinds, "; ")));
}

int verify(const VerifyArguments& arguments, const CommonOptions& common) {
  if (!arguments.destination.empty()) {
    if (extension_of(arguments.destination) != ".onnx") {
      fail_usage("-o: \"{}\" does not end in .onnx", arguments.destination);
    }
    check_writable(arguments.destination);
  }
  const SessionOptions options = arguments.session.make();
  const Environment environment = make_environment(common);
  const ModelFile model(arguments.model);

  // This session only tells what the model takes and gives, so no suspect has a part in it.
  SessionOptions plain;
  plain.add_provider("reference");
  const Session session(environment, model.source(), plain);
  Inputs inputs(session, arguments.inputs, arguments.model.name);
  make_up_missing_inputs(inputs, arguments.shapes, arguments.seed);

  const OwnedValues saved =
      arguments.expected.empty() ? OwnedValues() : read_expected(arguments.expected, session);
  Expectation expected{.rtol = arguments.rtol, .atol = arguments.atol};
  for (const auto& [name, value] : saved) {
    expected.values.add(name, value);
  }

  const Diagnosis diagnosis =
      Diagnosis::of_model(environment, model.source(), options, inputs.values(), expected);
  print_diagnosis(diagnosis, common);
  if (!diagnosis.model().empty()) {
    flush_output();
    save_minimal_model(diagnosis, arguments.destination);
  }
  return diagnosis.passed() ? kExitSuccess : kExitFailure;
}

}  // namespace

Command verify_command() {
  const auto arguments = std::make_shared<VerifyArguments>();
  Command command{
      .name = "verify",
      .summary = "Check a model's results, and find the node or rewrite that makes them wrong",
      .examples = {"ferrule verify model.onnx --provider openvino",
                   "ferrule verify model.onnx in.npz --expect out.npz --rtol 1e-4 --atol 1e-5",
                   "ferrule verify model.onnx --provider ./libferrule_mine.so -o fault.onnx"},
      .options = {{"--expect", "OUT.npz", "Compare with these results, not with `reference`",
                   set_text(arguments->expected)},
                  {"--rtol", "X", "The relative tolerance (default: 1e-3)",
                   set_amount(arguments->rtol)},
                  {"--atol", "X", "The absolute tolerance (default: 1e-4)",
                   set_amount(arguments->atol)},
                  {"-o,--output", "NAME.onnx", "Where a minimal model goes (default: minimal.onnx)",
                   set_text(arguments->destination)},
                  shape_option(arguments->shapes),
                  seed_option(arguments->seed)},
      .execute = [arguments](const CommonOptions& common) { return verify(*arguments, common); }};
  add_model_options(command, arguments->model);
  arguments->session.add_options(command);
  add_input_options(command, arguments->inputs);
  return command;
}

}  // namespace ferrule::cli
