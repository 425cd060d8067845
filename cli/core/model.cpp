#include "cli/core/model.h"

#include "cli/core/arguments.h"
#include "cli/core/console.h"
#include "cli/core/failure.h"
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

Option model_argument(std::string& name) {
  return {"MODEL", "", "An ONNX file, hf:OWNER/REPO[/FILE], or - for standard input",
          set_text(name), Option::kRequired};
}

Option provider_option(std::vector<std::string>& providers) {
  return {"--provider", "NAME", "Where to run: " + join(provider_names(), ", ") + " (default: cpu)",
          append_text(providers), Option::kRepeated};
}

ModelFile::ModelFile(const std::string& name) {
  const std::string path = locate(name);
  if (is_stream(path)) {
    bytes_ = read_file(path);
    source_ = Source::from_memory(as_bytes(bytes_));
  } else {
    source_ = Source::from_path(path);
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

SessionOptions make_session_options(const std::vector<std::string>& providers) {
  SessionOptions options;
  for (const std::string& provider : providers) {
    options.add_provider(provider);
  }
  return options;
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
