#include "cli/core/hub.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>
#include <vector>

#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/core/files.h"
#include "cli/core/text.h"

namespace ferrule::cli {
namespace {

constexpr const char* kScript =
#include "hub_script.inc"
    ;

/// Runs the first argument. With -c, Python would import modules from the working directory.
constexpr const char* kLauncher =
    "import sys; sys.path[:] = filter(None, sys.path); exec(sys.argv.pop(1))";

struct Outcome {
  int status = 0;  ///< As `waitpid` gives it.
  std::string output;
};

std::vector<std::string> interpreters() {
  const char* chosen = std::getenv("FERRULE_PYTHON");
  if (chosen != nullptr && *chosen != '\0') {
    return {chosen};
  }
  std::error_code ignored;
  const auto folder = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path();
  return {"/" / folder / "python3", "python3", "python"};
}

/// Runs a program, with no shell and no input, and collects its standard output. Returns nothing
/// if the program cannot be started.
std::optional<Outcome> run_program(std::vector<std::string> arguments) {
  std::vector<char*> pointers(arguments.size() + 1);
  for (size_t i = 0; i < arguments.size(); ++i) {
    pointers[i] = arguments[i].data();
  }
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    fail("cannot make a pipe: {}", std::strerror(errno));
  }
  const Descriptor output(ends[0]);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  pid_t child = 0;
  const int error = posix_spawnp(&child, pointers[0], &actions, nullptr, pointers.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  if (error != 0) {
    return std::nullopt;
  }

  Outcome outcome{.output = output.read_all(arguments[0])};
  while (waitpid(child, &outcome.status, 0) < 0 && errno == EINTR) {}
  return outcome;
}

/// The script prints a path or an error, and has the command's exit statuses.
std::string path_from(Outcome outcome, const std::string& name, const std::string& python) {
  if (outcome.output.ends_with('\n')) {
    outcome.output.pop_back();
  }
  if (outcome.output.empty() || !WIFEXITED(outcome.status)) {
    fail("cannot fetch {}: {} stopped without a result", name, python);
  }
  if (WEXITSTATUS(outcome.status) == kExitUsage) {
    fail_usage("{}", outcome.output);
  }
  if (WEXITSTATUS(outcome.status) != kExitSuccess) {
    fail("{}", outcome.output);
  }
  return outcome.output;
}

std::string locate_with(const std::vector<std::string>& flags, const std::string& name) {
  if (!name.starts_with("hf:")) {
    return name;
  }
  const std::vector<std::string> candidates = interpreters();
  for (const std::string& python : candidates) {
    std::vector<std::string> arguments = {python, "-c", kLauncher, kScript, "--relay", name};
    arguments.insert(arguments.end(), flags.begin(), flags.end());
    if (verbosity() == Verbosity::kQuiet) {
      arguments.emplace_back("--quiet");
    }
    if (const std::optional<Outcome> outcome = run_program(std::move(arguments))) {
      std::string path = path_from(*outcome, name, python);
      report_detail(fmt::format("{} is {}", name, path));
      return path;
    }
  }
  fail(
      "{} needs Python, and \"{}\" could not be started. Set FERRULE_PYTHON to an interpreter "
      "that has the Hugging Face client (pip install huggingface_hub)",
      name, candidates.back());
}

}  // namespace

std::string locate(const std::string& name) {
  return locate_with({}, name);
}

std::string locate_tokenizer(const std::string& name) {
  return locate_with({"--tokenizer"}, name);
}

std::vector<std::string> list_hub_files(const std::string& name) {
  const std::string lines = locate_with({"--list"}, name);
  const std::vector<std::string_view> files = split(lines, "\n");
  return {files.begin(), files.end()};
}

std::string fetch_hub_files(const std::string& name, const std::vector<std::string>& files) {
  std::vector<std::string> flags;
  flags.reserve(files.size());
  for (const std::string& file : files) {
    flags.push_back("--file=" + file);
  }
  return locate_with(flags, name);
}

}  // namespace ferrule::cli
