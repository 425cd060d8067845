#include "runtime/session.h"

#include <algorithm>
#include <utility>

#include "base/system.h"
#include "ops/prepare.h"
#include "ops/registry.h"
#include "runtime/providers.h"

namespace ferrule {
namespace {

/// Gives each random node that has no seed its own, so that two of them do not give equal numbers.
void seed_random_nodes(Graph& graph, int64_t& seed) {
  constexpr int64_t kExactInFloat = 1 << 24;
  for (Node& node : graph.nodes()) {
    for (const Body& body : node.bodies) {
      seed_random_nodes(*body.graph, seed);
    }
    const OperatorSpec* spec = find_operator(node.op);
    if (spec != nullptr && spec->is(kRandom) && !node.attributes.has("seed")) {
      seed = seed % kExactInFloat + 1;
      node.attributes.set("seed", node.op == "Dropout" ? Attribute::Data(seed)
                                                       : Attribute::Data(static_cast<float>(seed)));
    }
  }
}

Model read_and_prepare(const Source& source, const SessionOptions& options, Team& team) {
  Problems problems;
  Model model = read_model(source, team, problems, is_operator);
  fix_dimensions(model, options.fixed_dimensions);
  if (std::optional<int64_t> seed = options.seed) {
    seed_random_nodes(model.graph, *seed);
  }
  prepare_graph(model.graph, problems);
  problems.throw_if_any();
  return model;
}

void warn_of_newer_opset(const Metadata& metadata, const Logger& logger) {
  constexpr int64_t kNewestKnown = 29;
  for (const auto& [domain, version] : metadata.opsets) {
    if (domain == "ai.onnx" && version > kNewestKnown) {
      logger.log(LogLevel::kWarning,
                 "the model is in opset {}, so its operators are taken to mean what they do in {}, "
                 "the newest that Ferrule knows",
                 version, kNewestKnown);
    }
  }
}

size_t index_of(const std::unordered_map<std::string_view, size_t>& indices, const char* name,
                const std::vector<Port>& ports, const char* role) {
  require(name != nullptr, "the name of an {} is null", role);
  if (const auto found = indices.find(name); found != indices.end()) {
    return found->second;
  }
  std::vector<std::string> names(ports.size());
  std::ranges::transform(ports, names.begin(), &Port::name);
  fail(ErrorCode::kInvalidArgument, "the model has no {} \"{}\": it has {}", role, name,
       quoted_list(names));
}

void deliver(const Datum& result, const Session::Output& output) {
  if (output.datum->kind() == Kind::kNone) {
    *output.datum = result.is_sole_owner() ? result : result.clone();
    return;
  }
  require(result.kind() == Kind::kTensor && result.tensor().element() != ElementType::kString,
          "output \"{}\" is not a tensor of numbers, so it cannot be written into one",
          output.name);
  const Tensor& from = result.tensor();
  const Tensor& into = output.datum->tensor();
  require(from.element() == into.element() && from.shape() == into.shape(),
          "output \"{}\" is {} {}, but the tensor given for it is {} {}", output.name,
          from.element(), from.shape(), into.element(), into.shape());
  if (from.raw() != into.raw()) {
    std::copy_n(from.raw(), from.bytes(), into.raw());
  }
}

}  // namespace

Session::Session(std::shared_ptr<Environment> environment, const Source& source,
                 const SessionOptions& options)
    : environment_(std::move(environment)),
      providers_(make_providers(options.providers)),
      threads_(options.threads) {
  const int64_t begin = now_nanoseconds();
  Team team(environment_->pool, threads_);
  model_ = read_and_prepare(source, options, team);
  warn_of_newer_opset(model_.metadata, environment_->logger);
  const size_t nodes_in_file = model_.graph.nodes().size();

  const Provider& first = *providers_.front();
  const bool is_oracle = first.name() == "reference";
  optimize(model_.graph, is_oracle ? Optimization::kNone : options.optimization, first.fusions(),
           team);
  complete_outputs(model_);

  Services services{team, environment_->weights};
  LoadState state{providers_, services};
  plan_ = std::make_unique<Plan>(model_.graph, state);

  for (size_t index = 0; index < model_.inputs.size(); ++index) {
    input_indices_.emplace(model_.inputs[index].name, index);
  }
  for (size_t index = 0; index < model_.outputs.size(); ++index) {
    output_indices_.emplace(model_.outputs[index].name, index);
  }
  environment_->logger.log(LogLevel::kInfo, "loaded {} in {:.1f} ms: {} nodes became {}, on {}",
                           source.path.value_or("a model from memory"),
                           static_cast<double>(now_nanoseconds() - begin) / 1e6, nodes_in_file,
                           model_.graph.nodes().size(), first.name());
}

Session::~Session() {
  // They may have grown for this session alone. The others take what they need again.
  environment_->arenas.trim();
}

void Session::feed(Plan::Run& run, std::span<const Input> inputs) const {
  SmallVector<bool, 256> given(model_.inputs.size());
  for (const Input& input : inputs) {
    const size_t index = index_of(input_indices_, input.name, model_.inputs, "input");
    require(!std::exchange(given[index], true), "input \"{}\" is given twice", input.name);
    check_input(model_.inputs[index], *input.datum);
    run.set_input(index, *input.datum);
  }
  std::vector<std::string> missing;
  for (size_t index = 0; index < given.size(); ++index) {
    const Port& port = model_.inputs[index];
    if (!given[index] && port.default_value) {
      run.set_input(index, port.default_value);
    } else if (!given[index] && !port.type.is_optional) {
      missing.push_back(port.name);
    }
  }
  if (!missing.empty()) {
    fail(ErrorCode::kInvalidArgument, "missing input: {}", quoted_list(missing));
  }
}

void Session::run(std::span<const Input> inputs, std::span<const Output> outputs,
                  const Cancellation* cancellation, StepObserver* observer) const {
  Plan::Run run(*plan_);
  feed(run, inputs);
  SmallVector<size_t, 128> indices;
  for (const Output& output : outputs) {
    indices.push_back(index_of(output_indices_, output.name, model_.outputs, "output"));
    if (output.datum->kind() != Kind::kNone) {
      run.offer_output(indices.back(), output.datum->tensor());
    }
  }
  Team team(environment_->pool, threads_, cancellation);
  team.check_cancelled();
  RunState state{team, environment_->arenas, observer};
  run.execute(state);
  for (size_t output = 0; output < outputs.size(); ++output) {
    deliver(run.output(indices[output]), outputs[output]);
  }
}

}  // namespace ferrule
