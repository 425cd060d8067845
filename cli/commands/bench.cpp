#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <nlohmann/json.hpp>
#include <numeric>

#include "cli/commands/commands.h"
#include "cli/core/arguments.h"
#include "cli/core/console.h"
#include "cli/core/failure.h"
#include "cli/core/files.h"
#include "cli/core/model.h"
#include "cli/core/session_arguments.h"
#include "cli/core/stopwatch.h"
#include "cli/core/text.h"
#include "cli/formats/elements.h"
#include "cli/generation/speed.h"
#include "cli/inputs/sample_values.h"
#include "cli/reports/outputs.h"
#include "cli/reports/profile.h"

namespace ferrule::cli {
namespace {

constexpr size_t kMostProfiledRuns = 20;

struct Percentile {
  const char* name;
  double fraction;
};

constexpr std::array<Percentile, 5> kPercentiles = {
    {{"min", 0}, {"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"max", 1}}};

struct BenchArguments {
  ModelArguments model;
  InputArguments inputs;
  SessionArguments session;
  std::vector<ShapeRequest> shapes;
  Repetitions repetitions;
  int64_t seed = 0;
  bool profile = false;
  std::string trace;
  SpeedArguments speed;
};

/// The most memory that the process has held. `getrusage` would count the parent's from before
/// `exec` as well.
Json peak_memory_bytes() {
  const std::string path = "/proc/self/status";
  const std::string status = file_exists(path) ? read_file(path) : "";
  for (const std::string_view line : split(status, "\n")) {
    if (line.starts_with("VmHWM:")) {
      return to_integer(split(line, ":k")[1]).value_or(0) * 1024;
    }
  }
  return nullptr;
}

/// One session with its inputs, ready to be run again and again.
struct Workload {
  const Session& session;
  NamedValues inputs;

  double time_one_run(const RunOptions* options = nullptr) const {
    const Stopwatch stopwatch;
    session.run(inputs, {}, options);
    return stopwatch.seconds();
  }
};

/// A percentile is the measured time of nearest rank.
Json summarise_latency(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  const auto count = static_cast<double>(times.size());
  Json latency = {{"mean", std::accumulate(times.begin(), times.end(), 0.0) / count}};
  for (const Percentile& percentile : kPercentiles) {
    const auto rank = static_cast<size_t>(std::ceil(percentile.fraction * count));
    latency[percentile.name] = times[std::max<size_t>(rank, 1) - 1];
  }
  return latency;
}

/// These runs are extra, so that the cost of profiling is not in the latency.
Profile record_profile(const Workload& workload, size_t runs) {
  Profile profile;
  RunOptions options;
  options.set_profile(&profile);
  for (size_t i = 0; i < std::min(runs, kMostProfiledRuns); ++i) {
    workload.time_one_run(&options);
  }
  return profile;
}

void print_report(const Json& report, std::span<const Input> inputs) {
  const auto time = [](const Json& seconds) { return format_seconds(seconds.get<double>()); };
  const Json& latency = report.at("latency_seconds");
  std::vector<std::string> percentiles;
  percentiles.reserve(kPercentiles.size());
  for (const Percentile& percentile : kPercentiles) {
    percentiles.push_back(fmt::format("{} {}", percentile.name, time(latency.at(percentile.name))));
  }

  Table table("<<", 0);
  table.add({"Model", report.at("model")});
  table.add({"Provider", fmt::format("{}, {}, {}", report.at("provider").get<std::string>(),
                                     report.at("instruction_set").get<std::string>(),
                                     counted(report.at("threads"), "thread"))});
  for (const Input& input : inputs) {
    if (input.value) {
      table.add({"Input", fmt::format("{}: {}", input.port.name, describe_value(input.value))});
    }
  }
  table.add({"Load", time(report.at("load_seconds"))});
  table.add({"First run", time(report.at("first_run_seconds"))});
  table.add({"Latency", join(percentiles, ", ")});
  table.add({"Mean", fmt::format("{} over {}", time(latency.at("mean")),
                                 counted(report.at("runs"), "run"))});
  if (const Json& peak = report.at("peak_memory_bytes"); !peak.is_null()) {
    table.add({"Peak memory", format_bytes(peak.get<double>())});
  }
  table.print();
  if (report.contains("profile")) {
    print_profile(report.at("profile"));
  }
}

int bench(const BenchArguments& arguments, const CommonOptions& common) {
  const ModelArguments& named = arguments.model;
  const bool is_for_a_file = arguments.profile || !arguments.trace.empty() ||
                             !arguments.shapes.empty() || !arguments.inputs.files.empty() ||
                             !named.inputs.empty() || !named.outputs.empty();
  if (arguments.speed.applies_to(named.name) ||
      (!is_for_a_file && is_hub_language_model(named.name))) {
    if (is_for_a_file) {
      fail_usage(
          "input files, slices, --shape, --profile and --trace are for an ONNX file, not for a "
          "language model's folder");
    }
    report_speed(named.name, arguments.speed, arguments.session, arguments.repetitions,
                 arguments.seed, common);
    return kExitSuccess;
  }
  if (arguments.trace == "-") {
    fail_usage("--trace needs a file, since the report takes standard output");
  }
  if (!arguments.trace.empty()) {
    check_writable(arguments.trace);
  }
  const SessionOptions options = arguments.session.make();
  const ModelFile model(arguments.model);
  const Environment environment = make_environment(common);
  Json report = {{"model", arguments.model.name},
                 {"provider", nullptr},
                 {"instruction_set", std::string(environment.instruction_set())},
                 {"threads", environment.threads()},
                 {"inputs", Json::array()}};

  const Stopwatch loading;
  const Session session(environment, model.source(), options);
  const double load_seconds = loading.seconds();
  report["provider"] = join(session.providers(), ",");

  Inputs inputs(session, arguments.inputs, arguments.model.name);
  make_up_missing_inputs(inputs, arguments.shapes, arguments.seed);
  std::string shapes;
  for (const Input& input : inputs.all()) {
    if (input.value) {
      report["inputs"].push_back(describe_as_json(input.port.name, input.value, false));
      shapes += fmt::format("\n{}: {}", input.port.name, describe_value(input.value));
    }
  }

  const Workload workload{session, inputs.values()};
  report["load_seconds"] = load_seconds;
  try {
    report["first_run_seconds"] = workload.time_one_run();
  } catch (const Error& error) {
    fail("{}\nIf the model needs other inputs than these, give files or --shape:{}", error.what(),
         shapes);
  }
  report_progress("timing " + display_name(arguments.model.name));
  const std::vector<double> times = arguments.repetitions.repeat(
      {.warmup = 3, .fewest_runs = 5}, [&] { return workload.time_one_run(); });
  report["runs"] = times.size();
  report["latency_seconds"] = summarise_latency(times);
  report["peak_memory_bytes"] = peak_memory_bytes();

  if (arguments.profile || !arguments.trace.empty()) {
    const Profile profile = record_profile(workload, times.size());
    if (arguments.profile) {
      report["profile"] = summarise_profile(profile);
    }
    if (!arguments.trace.empty()) {
      write_file(arguments.trace, profile.trace_json());
      report_progress(fmt::format("saved {}, which ui.perfetto.dev opens", arguments.trace));
    }
  }
  if (common.json) {
    print_json(report);
  } else {
    print_report(report, inputs.all());
  }
  return kExitSuccess;
}

}  // namespace

Command bench_command() {
  const auto arguments = std::make_shared<BenchArguments>();
  Command command{
      .name = "bench",
      .summary = "Time a model, making up the inputs that no file gives",
      .examples = {"ferrule bench hf:Xenova/all-MiniLM-L6-v2 --shape input_ids=1x128",
                   "ferrule bench model.onnx --shape batch_size=8 --threads 4 --json",
                   "ferrule bench model.onnx photo.jpg --profile --trace trace.json",
                   "ferrule bench my-language-model --weights int4"},
      .options = {shape_option(arguments->shapes),
                  {"--profile", "", "Show time and GFLOP/s by node and by operator",
                   set_flag(arguments->profile)},
                  {"--trace", "FILE", "Save a trace that Perfetto opens",
                   set_text(arguments->trace)},
                  {"--seconds", "S", "How long to keep running (default: 2)",
                   set_amount(arguments->repetitions.seconds)},
                  {"--runs", "N", "Time exactly N runs instead",
                   set_integer(arguments->repetitions.runs, 1)},
                  {"--warmup", "N", "Untimed runs after the first (default: 3; for a folder, 0)",
                   set_integer(arguments->repetitions.warmup, 0)},
                  seed_option(arguments->seed)},
      .execute = [arguments](const CommonOptions& common) { return bench(*arguments, common); }};
  add_model_options(command, arguments->model);
  arguments->speed.add_options(command);
  arguments->session.add_options(command);
  add_input_options(command, arguments->inputs);
  return command;
}

}  // namespace ferrule::cli
