#include "runtime/session.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "base/system.h"
#include "graph/transfer.h"
#include "runtime/bounded_run.h"
#include "runtime/segment.h"

namespace ferrule {
namespace {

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

Tensor unshared_on_device(const Datum& result) {
  const Tensor& tensor = result.tensor();
  return result.is_sole_owner() ? tensor : copy_on(device_of(tensor), tensor);
}

void deliver(const Datum& result, const Session::Output& output) {
  if (output.datum->kind() == Kind::kNone) {
    if (result.kind() == Kind::kTensor && !device_of(result.tensor()).uses_host_memory()) {
      *output.datum = output.stays_on_device ? unshared_on_device(result)
                                             : on_device(result.tensor(), host_device());
    } else {
      *output.datum = result.is_sole_owner() ? result : result.clone();
    }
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
  if (&device_of(from) != &device_of(into) ||
      bytes_of(from).address() != bytes_of(into).address()) {
    bytes_of(into).copy_from(bytes_of(from));
  }
}

}  // namespace

/// What a load or a run has on its threads: the team, what stops it, and who pays for its memory.
class Session::Effort {
 public:
  Effort(const Session& session, const char* work, const RunOptions& options, MemoryUse use,
         TeamOptions habits)
      : environment_(*session.environment_),
        cancellation_(
            work, options.cancellation != nullptr ? options.cancellation : Cancellation::current(),
            {.timeout = options.timeout,
             .waited = options.waited,
             .interrupted = session.environment_->options.interrupted,
             .user = session.environment_->options.user}),
        scope_(&cancellation_),
        charged_({session.environment_->memory.get(), use}),
        team_(session.pool(), session.options_.threads, &cancellation_, habits) {}
  Effort(const Effort&) = delete;
  Effort& operator=(const Effort&) = delete;
  ~Effort() { environment_.schedule_device_sweep(); }

  /// Does the work. Code on the way may swallow a cancellation or report it as something else, so
  /// that is looked at again however the work ends.
  void make(FunctionRef<void(Team&)> work) {
    cancellation_.check();
    try {
      work(team_);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::kCancelled && error.code() != ErrorCode::kDeviceLost) {
        cancellation_.check();
      }
      throw;
    }
    cancellation_.check();
  }

 private:
  Environment& environment_;
  const Cancellation cancellation_;
  const Cancellation::Scope scope_;
  const ChargeTo charged_;
  Team team_;
};

Session::Session(std::shared_ptr<Environment> environment, const Source& source,
                 SessionOptions options, const RunOptions& load)
    : environment_(std::move(environment)), options_(std::move(options)) {
  const int64_t begin = now_nanoseconds();
  options_.team.flush_denormals |= environment_->options.flush_denormals;
  if (options_.private_pool) {
    PoolOptions own = environment_->options.pool;
    own.threads = options_.threads > 0 ? options_.threads : environment_->pool.threads();
    private_pool_ = std::make_unique<ThreadPool>(std::move(own));
  }
  // A load keeps denormals, since other sessions may share the weights that it makes.
  Effort(*this, "load", load, MemoryUse::kWeights, {.spin = options_.team.spin})
      .make([&](Team& team) {
        compiled_ = std::make_shared<CompiledModel>(*environment_, source, options_, team);
      });
  may_change_ = compiled_->may_change();

  const Model& model = compiled_->model();
  interface_ = {.inputs = model.inputs, .outputs = model.outputs, .metadata = model.metadata};
  for (const Port& input : interface_.inputs) {
    input_indices_.emplace(input.name, defaults_.size());
    defaults_.push_back(input.default_value ? Datum(input.default_value) : Datum());
  }
  for (size_t index = 0; index < interface_.outputs.size(); ++index) {
    output_indices_.emplace(interface_.outputs[index].name, index);
  }
  std::string providers;
  for (const Offload& offload : compiled_->lineup().offloads) {
    providers += offload.provider != nullptr ? offload.name + ", " : "";
  }
  environment_->logger->log(LogLevel::kInfo, "loaded {} in {:.1f} ms: {} nodes became {}, on {}{}",
                            source.path.value_or("a model from memory"),
                            static_cast<double>(now_nanoseconds() - begin) / 1e6,
                            model.file_nodes.size(), model.graph.nodes().size(), providers,
                            compiled_->lineup().host->name());
}

Session::~Session() {
  // They may have grown for this session alone. The others take what they need again.
  environment_->arenas.trim();
}

std::shared_ptr<const CompiledModel> Session::compiled() const {
  const std::lock_guard lock(compiled_mutex_);
  return compiled_;
}

std::shared_ptr<const CompiledModel> Session::usable() const {
  std::shared_ptr<const CompiledModel> current = compiled();
  if (current->is_lost()) {
    Effort(*this, "load", {}, MemoryUse::kWeights, {.spin = options_.team.spin})
        .make([&](Team& team) { current = replace(*current, nullptr, team); });
  }
  return current;
}

/// Loads the model again, unless another thread has done so since `stale` was current.
std::shared_ptr<const CompiledModel> Session::replace(const CompiledModel& stale,
                                                      const Fallback* fallback, Team& team) const {
  const std::lock_guard reloading(reload_mutex_);
  if (std::shared_ptr<const CompiledModel> current = compiled(); current.get() != &stale) {
    return current;
  }
  const ChargeTo weights(MemoryUse::kWeights);
  auto fresh = std::make_shared<const CompiledModel>(stale, fallback, team);
  const std::lock_guard lock(compiled_mutex_);
  return compiled_ = std::move(fresh);  // The caller still holds the stale one.
}

Session::InputList Session::gather(std::span<const Input> inputs) const {
  InputList list(interface_.inputs.size());
  for (const Input& input : inputs) {
    const size_t index = index_of(input_indices_, input.name, interface_.inputs, "input");
    require(std::exchange(list[index], input.datum) == nullptr, "input \"{}\" is given twice",
            input.name);
    check_input(interface_.inputs[index], *input.datum);
  }
  std::vector<std::string> missing;
  for (size_t index = 0; index < list.size(); ++index) {
    const Port& port = interface_.inputs[index];
    if (list[index] == nullptr && !port.default_value && !port.type.is_optional) {
      missing.push_back(port.name);
    }
    list[index] = list[index] != nullptr ? list[index] : &defaults_[index];
  }
  if (!missing.empty()) {
    fail(ErrorCode::kInvalidArgument, "missing input: {}", quoted_list(missing));
  }
  return list;
}

void Session::run(std::span<const Input> inputs, std::span<const Output> outputs,
                  const RunOptions& options) const {
  const InputList list = gather(inputs);
  Effort(*this, "run", options, MemoryUse::kTensors, options_.team).make([&](Team& team) {
    run_on_latest(list, outputs, {team, environment_->arenas, options.observer, options.repeats});
  });
}

void Session::with_team(const RunOptions& options, FunctionRef<void(Team&)> work) const {
  Effort(*this, "run", options, MemoryUse::kTensors, options_.team).make(work);
}

Tensor Session::zeros_on(std::string_view provider, ElementType element, const Shape& shape) const {
  const std::shared_ptr<const CompiledModel> current = usable();
  const Lineup& lineup = current->lineup();
  const Provider* found = lineup.host->name() == provider ? lineup.host.get() : nullptr;
  for (const Offload& offload : lineup.offloads) {
    if (found == nullptr && offload.provider != nullptr && offload.name == provider) {
      found = offload.provider.get();
    }
  }
  if (found == nullptr) {
    fail(ErrorCode::kNotFound, "the session does not use a provider \"{}\"", provider);
  }
  Tensor zeros = allocate_on(found->device(), element, shape);
  bytes_of(zeros).zero();
  return zeros;
}

void Session::run_on_latest(const InputList& inputs, std::span<const Output> outputs,
                            const RunState& state) const {
  if (!may_change_) {
    run_on(*compiled_, inputs, outputs, state);
    return;
  }
  std::shared_ptr<const CompiledModel> current = compiled();
  if (current->is_lost()) {
    current = replace(*current, nullptr, state.team);
  }
  while (true) {
    try {
      run_on(*current, inputs, outputs, state);
      return;
    } catch (const LateFallback& late) {
      current = replace(*current, &late.fallback, state.team);
    }
  }
}

void Session::run_on(const CompiledModel& compiled, InputList inputs,
                     std::span<const Output> outputs, RunState state) const {
  std::optional<BoundedRun> bounded;
  if (compiled.is_static()) {
    state.late = &bounded.emplace(compiled, inputs, state.team);
  }
  const bool is_padded = bounded && bounded->is_padded();
  Plan::Run run(compiled.plan());
  for (size_t index = 0; index < inputs.size(); ++index) {
    run.set_input(index, *inputs[index]);
  }
  SmallVector<size_t, 128> indices;
  for (const Output& output : outputs) {
    indices.push_back(index_of(output_indices_, output.name, interface_.outputs, "output"));
    if (output.datum->kind() != Kind::kNone && !is_padded) {
      run.offer_output(indices.back(), output.datum->tensor());
    }
  }
  run.execute(state);
  for (size_t output = 0; output < outputs.size(); ++output) {
    const Datum& result = run.output(indices[output]).datum();
    if (is_padded) {
      deliver(bounded->trim(indices[output], result), outputs[output]);
    } else {
      deliver(result, outputs[output]);
    }
  }
}

}  // namespace ferrule
