#include "runtime/compiled_model.h"

#include <algorithm>
#include <unordered_set>
#include <utility>

#include "offload/padding_proof.h"
#include "offload/placement_check.h"
#include "runtime/fingerprint.h"
#include "runtime/reading.h"
#include "runtime/segment.h"

namespace ferrule {
namespace {

bool may_compile_again(const Offload& offload) {
  const auto& options = offload.options;
  return offload.provider != nullptr &&
         (offload.provider->traits().may_be_lost || offload.is_static() ||
          !options.max_shapes.empty() || !options.buckets.empty());
}

/// Walks two graphs that were made in the same way, and takes from the second the constants that
/// the `wanted` nodes of the first read.
void collect_weights(const Graph& own, const Graph& fresh,
                     const std::unordered_set<const Node*>& wanted, Partition::Weights& weights) {
  const auto alike = [](const Node& a, const Node& b) {
    return a.op == b.op && a.provider == b.provider && a.inputs().size() == b.inputs().size() &&
           a.origins.front().index == b.origins.front().index;
  };
  if (!std::ranges::equal(own.nodes(), fresh.nodes(), alike)) {
    fail(ErrorCode::kFailed, "a provider claims other nodes now than when the model was loaded");
  }
  auto twin = fresh.nodes().begin();
  for (const Node& node : own.nodes()) {
    for (size_t index = 0; wanted.contains(&node) && index < node.inputs().size(); ++index) {
      if (const Value* input = twin->input(index); input != nullptr && input->constant) {
        weights.emplace(node.input(index), input->constant);
      }
    }
    for (size_t body = 0; body < node.bodies.size(); ++body) {
      collect_weights(*node.bodies[body].graph, *twin->bodies[body].graph, wanted, weights);
    }
    ++twin;
  }
}

}  // namespace

CompiledModel::CompiledModel(Environment& environment, const Source& source,
                             const SessionOptions& options, Team& team)
    : environment_(environment),
      options_(options),
      lineup_(open_providers(environment, options.providers)) {
  if (std::ranges::any_of(lineup_.offloads, may_compile_again)) {
    source_ = std::make_shared<RememberedSource>(source);
  }
  model_ = read_and_prepare(source, options, team, [&](Model& as_read) {
    fingerprint_ = may_change() || options.keeps_fingerprint ? fingerprint(as_read, team) : "";
    resolve_blocks(as_read);
  });
  warn_of_newer_opset(model_.metadata, *environment.logger);
  build(team);
}

CompiledModel::CompiledModel(const CompiledModel& earlier, const Fallback* fallback, Team& team)
    : environment_(earlier.environment_),
      options_(earlier.options_),
      lineup_(reopen_providers(environment_, earlier.lineup_)),
      source_(earlier.source_),
      fingerprint_(earlier.fingerprint_),
      fallbacks_(earlier.fallbacks_) {
  model_ = read_again(team, [&](Model& as_read) { resolve_blocks(as_read); });
  if (fallback != nullptr) {
    accept(*fallback);
  }
  build(team);
}

CompiledModel::~CompiledModel() = default;

Model CompiledModel::read_again(Team& team, FunctionRef<void(Model&)> as_read) const {
  try {
    return read_and_prepare(source_->get(), options_, team, [&](Model& model) {
      if (fingerprint(model, team) != fingerprint_) {
        fail(ErrorCode::kFailed, "{} has changed since it was loaded. Make a new session",
             source_->subject());
      }
      as_read(model);
    });
  } catch (const Error& error) {
    throw error.within("cannot compile the model again");
  }
}

void CompiledModel::resolve_blocks(Model& as_read) {
  for (Offload& offload : lineup_.offloads) {
    offload.barred = offload.blocked = blocked_nodes(as_read, offload.options);
    offload.unfused.resize(as_read.file_nodes.size());
  }
}

Placer CompiledModel::make_placer(Model& model, std::span<Offload> offloads, Team& team) const {
  const bool is_oracle = lineup_.host->name() == "reference";
  Optimizer optimizer(model.graph, is_oracle ? Optimization::kNone : options_.optimization,
                      options_.rewrites, team);
  return {std::move(model.graph), offloads, *lineup_.host,
          std::move(optimizer),   team,     *environment_.logger};
}

void CompiledModel::build(Team& team) {
  for (Offload& offload : lineup_.offloads) {
    offload.bounds = Bounds(offload.options, model_.inputs);
  }
  Placer placer = make_placer(model_, lineup_.offloads, team);
  Services services{team, environment_.weights, options_.most_branches};
  while (plan_ == nullptr) {
    for (const Fallback& fallback : fallbacks_) {
      for (const size_t node : fallback.nodes) {
        lineup_.offloads[fallback.provider].barred[node] = fallback.reason;
      }
    }
    Placement placement = placer.place();
    report_ = report_on(placement, model_.file_nodes.size());
    check_placement(placement.graph, report_, lineup_.offloads, model_.file_nodes);
    model_.graph = std::move(placement.graph);
    rewrites_ = std::move(placement.rewrites);

    LoadState state{*lineup_.host, lineup_.offloads, services};
    plan_ = std::make_unique<Plan>(model_.graph, state);
    segments_ = std::move(state.segments);
    compile_ahead(state);
    for (const Fallback& fallback : state.fallbacks) {
      accept(fallback);
      plan_ = nullptr;
    }
  }
  complete_outputs(model_);
}

void CompiledModel::accept(const Fallback& fallback) {
  const std::string nodes =
      text("{}{}", describe_file_node(model_.file_nodes, fallback.nodes.front()),
           fallback.nodes.size() > 1 ? text(" and {} more", fallback.nodes.size() - 1) : "");
  if (lineup_.offloads[fallback.provider].options.strict) {
    fail(ErrorCode::kFailed, "{}. It is strict, so {} cannot fall back", fallback.reason, nodes);
  }
  environment_.logger->log(LogLevel::kWarning, "{}. Falling back for {}", fallback.reason, nodes);
  fallbacks_.push_back(fallback);
}

void CompiledModel::compile_ahead(LoadState& state) {
  padding_obstacles_.clear();
  Team& team = state.services.team;
  std::unordered_set<const Segment*> failed;
  for (size_t index = 0; index < lineup_.offloads.size(); ++index) {
    const Offload& offload = lineup_.offloads[index];
    if (!offload.is_static()) {
      continue;
    }
    const auto compile = [&](const Segment& segment, std::shared_ptr<const BoundSizes> sizes) {
      try {
        if (segment.offload() == index && !failed.contains(&segment)) {
          segment.variants()->compile_ahead(std::move(sizes), state.services);
        }
      } catch (const Error& error) {
        state.fallbacks.push_back(segment.fall_back(error));
        failed.insert(&segment);
      }
    };
    try {
      for (const InputShapes& shapes : offload.bounds.combinations(model_.inputs)) {
        rehearse(shapes, team, compile);
      }
    } catch (const Error& error) {
      throw error.within(text("at the sizes that provider \"{}\" is compiled for", offload.name));
    }
    probe_padding(index, team);
  }
  for (const auto& [segment, obstacles] : padding_obstacles_) {
    segment->variants()->forget_weights();
  }
}

/// Tries each dimension just below its bound. That is for the report and for choosing what to
/// compile late: whether a run may be padded is proved for its own sizes.
void CompiledModel::probe_padding(size_t offload, Team& team) {
  const Bounds& bounds = lineup_.offloads[offload].bounds;
  for (const Segment* segment : segments_) {
    if (segment->offload() == offload) {
      padding_obstacles_[segment].resize(bounds.dimensions().size(),
                                         "its sizes cannot be told before a run");
    }
  }
  // A dimension that has no bound takes a size that most models accept.
  constexpr int64_t kProbeSize = 64;
  const InputShapes largest = bounds.largest(model_.inputs, kProbeSize);
  std::unordered_map<const Segment*, std::shared_ptr<const BoundSizes>> at_bound;
  const auto attempt = [&](const InputShapes& shapes, SizesVisitor visit) {
    try {
      rehearse(shapes, team, visit);
      return true;
    } catch (const Error&) {
      team.check_cancelled();
      return false;
    }
  };
  attempt(largest, [&](const Segment& segment, std::shared_ptr<const BoundSizes> sizes) {
    at_bound[&segment] = std::move(sizes);
  });
  for (size_t index = 0; index < bounds.dimensions().size(); ++index) {
    const Bounds::Dimension& dimension = bounds.dimensions()[index];
    const auto judge = [&](const Segment& segment, const std::shared_ptr<const BoundSizes>& sizes) {
      if (segment.offload() == offload && at_bound.contains(&segment)) {
        padding_obstacles_[&segment][index] =
            why_padding_is_unsafe(segment.partition(), *sizes, *at_bound[&segment]);
      }
    };
    // Some models take only multiples of a stride.
    for (const int64_t size : {dimension.buckets.back() - 1, dimension.buckets.back() / 2}) {
      InputShapes shapes = largest;
      Bounds::set(shapes, dimension, std::max<int64_t>(size, 1));
      if (attempt(shapes, judge)) {
        break;
      }
    }
  }
}

const CompiledModel::PaddingObstacles& CompiledModel::padding_obstacles(
    const Segment& segment) const {
  return padding_obstacles_.at(&segment);
}

bool CompiledModel::is_lost() const {
  return std::ranges::any_of(lineup_.offloads, [](const Offload& offload) {
    return offload.provider != nullptr && offload.provider->is_lost();
  });
}

void CompiledModel::rehearse(const InputShapes& shapes, Team& team, SizesVisitor visit) const {
  Plan::Run run(*plan_);
  for (size_t index = 0; index < shapes.size(); ++index) {
    const Port& port = model_.inputs[index];
    if (port.default_value && (!shapes[index] || shapes[index] == port.default_value.shape())) {
      run.set_input(index, Datum(port.default_value));
    } else if (shapes[index]) {
      run.set_input(index, stand_in(port.type.element, *shapes[index]));
    }
  }
  run.rehearse(team, visit);
}

Partition::Weights CompiledModel::recall_weights(const Partition& partition, Team& team) const {
  Model model = read_again(team, [](Model& /*as_read*/) {});
  std::vector<Offload> offloads = lineup_.offloads;
  const Placement placement = make_placer(model, offloads, team).place();
  Partition::Weights weights;
  collect_weights(model_.graph, placement.graph, {partition.nodes.begin(), partition.nodes.end()},
                  weights);
  return weights;
}

}  // namespace ferrule
