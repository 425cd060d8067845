// ferrule explain: where each node of a model runs, and why.

#include <memory>
#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/core/arguments.h"
#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/core/files.h"
#include "cli/core/json.h"
#include "cli/core/model.h"
#include "cli/core/session_arguments.h"
#include "cli/inputs/inputs.h"
#include "cli/inputs/sample_shapes.h"

namespace ferrule::cli {
namespace {

struct ExplainArguments {
  ModelArguments model;
  SessionArguments session;
  InputArguments inputs;
  std::vector<ShapeRequest> shapes;
  std::string page;
};

/// Only shapes matter. With none asked for, the library goes by a provider's bounds.
NamedValues inputs_to_explain(Inputs& inputs, const ExplainArguments& arguments) {
  NamedValues values;
  if (arguments.shapes.empty() && arguments.inputs.files.empty()) {
    return values;
  }
  SampleShapes shapes(inputs, arguments.shapes);
  for (Input& input : inputs.all()) {
    if (!input.value && input.required && input.port.kind == FERRULE_VALUE_TENSOR) {
      input.value = Value::tensor(input.port.element_type, shapes.shape_for(input.port));
    }
    if (input.value) {
      values.add(input.port.name, input.value);
    }
  }
  return values;
}

int explain(const ExplainArguments& arguments, const CommonOptions& common) {
  if (arguments.page == "-" && common.json) {
    fail_usage("--html - takes standard output, so it cannot go with --json");
  }
  if (!arguments.page.empty()) {
    check_writable(arguments.page);
  }
  const SessionOptions options = arguments.session.make();
  const Session session(make_environment(common), ModelFile(arguments.model).source(), options);
  Inputs inputs(session, arguments.inputs, arguments.model.name);
  const NamedValues values = inputs_to_explain(inputs, arguments);

  if (!arguments.page.empty()) {
    write_file(arguments.page, session.explain(FERRULE_REPORT_HTML, values));
    if (arguments.page == "-") {
      return kExitSuccess;
    }
    report_progress("saved " + arguments.page);
  }
  if (common.json) {
    print_json(parse_library_json(session.explain(FERRULE_REPORT_JSON, values)));
  } else {
    print(session.explain(FERRULE_REPORT_TEXT, values));
  }
  return kExitSuccess;
}

}  // namespace

Command explain_command() {
  const auto arguments = std::make_shared<ExplainArguments>();
  Command command{
      .name = "explain",
      .summary = "Say where each node of a model runs, and why",
      .examples = {"ferrule explain model.onnx --provider openvino",
                   "ferrule explain model.onnx --provider openvino --min-ops 3 --html report.html",
                   "ferrule explain model.onnx --provider example --shape batch=8 --json"},
      .execute = [arguments](const CommonOptions& common) { return explain(*arguments, common); }};
  add_model_options(command, arguments->model);
  command.options.push_back(
      {"--html", "FILE", "Save a page with a diagram and a table", set_text(arguments->page)});
  command.options.push_back(shape_option(arguments->shapes));
  arguments->session.add_options(command);
  add_input_options(command, arguments->inputs);
  return command;
}

}  // namespace ferrule::cli
