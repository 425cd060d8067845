#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/model.h"
#include "offload/report.h"
#include "runtime/plan.h"
#include "runtime/providers.h"
#include "runtime/remembered_source.h"
#include "runtime/session_options.h"

namespace ferrule {

/// A model with its providers, placed and compiled. It does not change. A session makes a new one
/// if a device is lost, or a partition turns out not to compile.
class CompiledModel {
 public:
  /// For each of a partition's bounded dimensions, nothing if it may be padded, or else why not.
  using PaddingObstacles = std::vector<std::optional<std::string>>;

  /// The environment and the options must outlive it.
  CompiledModel(Environment& environment, const Source& source, const SessionOptions& options,
                Team& team);

  /// Loads the source of `earlier` again, with the nodes of a fall-back barred if there is one.
  CompiledModel(const CompiledModel& earlier, const Fallback* fallback, Team& team);

  ~CompiledModel();

  /// Its graph is as it runs, without the data of its constants.
  const Model& model() const { return model_; }
  const Lineup& lineup() const { return lineup_; }
  const PlacementReport& report() const { return report_; }
  const std::vector<Journal::Entry>& rewrites() const { return rewrites_; }
  const Plan& plan() const { return *plan_; }
  const std::vector<const Segment*>& segments() const { return segments_; }
  const PaddingObstacles& padding_obstacles(const Segment& segment) const;

  /// Empty unless the options ask for it, or it may change.
  const std::string& source_fingerprint() const { return fingerprint_; }

  /// Whether it may ever have to be loaded again.
  bool may_change() const { return source_ != nullptr; }
  bool is_lost() const;

  /// Whether some partition has static shapes.
  bool is_static() const { return !padding_obstacles_.empty(); }

  /// Works out the sizes for inputs of these shapes.
  void rehearse(const InputShapes& shapes, Team& team, SizesVisitor visit) const;

  /// The weights that a partition reads, from the source.
  Partition::Weights recall_weights(const Partition& partition, Team& team) const;

  Environment& environment() const { return environment_; }

 private:
  Model read_again(Team& team, FunctionRef<void(Model&)> as_read) const;
  Placer make_placer(Model& model, std::span<Offload> offloads, Team& team) const;
  void resolve_blocks(Model& as_read);
  void build(Team& team);
  void compile_ahead(LoadState& state);
  void probe_padding(size_t offload, Team& team);
  void accept(const Fallback& fallback);

  Environment& environment_;
  const SessionOptions& options_;
  Lineup lineup_;
  std::shared_ptr<const RememberedSource> source_;
  std::string fingerprint_;
  std::vector<Fallback> fallbacks_;
  Model model_;
  PlacementReport report_;
  std::vector<Journal::Entry> rewrites_;
  std::unique_ptr<Plan> plan_;  // Refers to the graph and the providers, so it goes first.
  std::vector<const Segment*> segments_;
  std::unordered_map<const Segment*, PaddingObstacles> padding_obstacles_;
};

}  // namespace ferrule
