#include "cli/core/model.h"

#include <fmt/core.h>

#include "cli/core/arguments.h"
#include "cli/core/console.h"
#include "cli/core/files.h"
#include "cli/core/hub.h"
#include "cli/core/text.h"

namespace ferrule::cli {
namespace {

void forward_log(void* /*user*/, ferrule_log_level level, const char* message) {
  if (level >= FERRULE_LOG_ERROR) {
    report_error(message);
  } else if (level == FERRULE_LOG_WARNING) {
    report_warning(message);
  } else {
    report_detail(message);
  }
}

}  // namespace

void add_model_options(Command& command, ModelArguments& arguments) {
  command.options.insert(
      command.options.begin(),
      {"MODEL", "", "An ONNX file, hf:OWNER/REPO[/FILE], or - for standard input",
       set_text(arguments.name), Option::kRequired});
  command.options.push_back({"--slice-from", "TENSOR",
                             "Make this an input, in place of the model's; may be repeated",
                             append_text(arguments.inputs), Option::kRepeated});
  command.options.push_back({"--slice-to", "TENSOR", "The same for outputs",
                             append_text(arguments.outputs), Option::kRepeated});
}

ModelFile::ModelFile(const ModelArguments& arguments) {
  const std::string path = locate(arguments.name);
  if (is_stream(path)) {
    bytes_ = read_file(path);
    source_ = Source::from_memory(as_bytes(bytes_));
  } else {
    source_ = Source::from_path(path);
  }
  for (const std::string& name : arguments.inputs) {
    source_.add_input(name);
  }
  for (const std::string& name : arguments.outputs) {
    source_.add_output(name);
  }
}

Environment make_environment(const CommonOptions& common) {
  Environment environment({.threads = common.threads});
  environment.set_log_callback(forward_log);
  if (verbosity() == Verbosity::kVerbose) {
    environment.set_log_level(FERRULE_LOG_INFO);
  }
  report_detail(fmt::format("ferrule {}, {}, {}", version(), environment.instruction_set(),
                            counted(environment.threads(), "thread")));
  return environment;
}

std::string describe_port(const ferrule_port& port) {
  if (port.kind != FERRULE_VALUE_TENSOR) {
    return port.type;
  }
  std::vector<std::string> sizes;
  for (int64_t axis = 0; axis < port.rank; ++axis) {
    const char* name = port.dimension_names[axis] == nullptr ? "?" : port.dimension_names[axis];
    sizes.push_back(port.shape[axis] < 0 ? name : std::to_string(port.shape[axis]));
  }
  return fmt::format("{} [{}]", element_type_name(port.element_type),
                     port.rank < 0 ? "..." : join(sizes, ","));
}

}  // namespace ferrule::cli
