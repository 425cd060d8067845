// The result is the exported graph as it would be with no past, but for two things: attention goes
// through the cache, and positions count from each row's start. Trials at several lengths show what
// the masks and the positions mean, and afterwards that nothing else depended on the past.

#include "generate/model/rewrite/in_place.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "generate/model/rewrite/attention_sites.h"
#include "generate/model/rewrite/equivalence.h"
#include "generate/model/rewrite/output_layer.h"
#include "generate/model/rewrite/positions.h"
#include "generate/model/rewrite/source_attention.h"
#include "graph/copy.h"
#include "ops/attention/cache.h"
#include "ops/prepare.h"
#include "optimize/optimize.h"
#include "optimize/prune.h"
#include "optimize/widen.h"

namespace ferrule {
namespace {

/// The trials need some room.
constexpr int64_t kLeastContext = 8;

class InPlaceRewriter {
 public:
  InPlaceRewriter(const Model& model, const DecoderSignature& signature,
                  const DecoderSettings& settings, Team& team)
      : ports_(model.inputs),
        signature_(signature),
        context_(settings.context_length),
        team_(team),
        graph_(clone(model.graph)),
        old_inputs_(graph_.inputs()),
        source_(graph_, signature,
                settings.speech ? settings.speech->alignment_heads
                                : std::span<const AttentionHead>()) {}

  void rewrite(bool one_at_a_time) {
    specialize();
    run_trials(one_at_a_time);
    const std::vector<AttentionSite> all_sites =
        find_attention_sites(graph_, pasts_, source_.old_caches(), trials_, mask_trials_, team_);
    std::vector<AttentionSite> sites = all_sites;
    std::erase_if(sites, std::mem_fn(&AttentionSite::reads_source));
    require_each_cache_once(sites);
    Equivalence equivalence(graph_);
    const size_t old_values = graph_.value_count();

    add_inputs(all_sites);
    add_positions(old_values);
    for (const AttentionSite& site : all_sites) {
      attend(site);
    }
    if (Value* queries = source_.updated_queries()) {
      updated_caches_.push_back(queries);
    }
    Value* logits = graph_.outputs()[0];
    graph_.remove_outputs();
    graph_.add_output(logits);
    for (Value* cache : updated_caches_) {
      graph_.add_output(cache);
    }
    remove_unused(graph_);
    take_whole_tables();
    drop_the_past(sites);
    compare(equivalence);
    finish_logits();
    for (Node& node : graph_.nodes()) {
      infer_again(node);
    }
  }

  void hand_over(Model& model) {
    const auto port_of = [](const Value* value, std::string name) {
      Port port{.name = std::move(name), .type = {value->type.element}};
      port.dimensions.emplace();
      for (const Dim& size : *value->type.shape) {
        port.dimensions->push_back({.size = size.is_known() ? size.value() : -1});
      }
      return port;
    };
    std::vector<Port> inputs;
    std::vector<Port> outputs = {{.name = "logits"}};
    outputs[0].dimensions = {{}, {}, {.size = vocabulary_}};
    for (const Value* input : graph_.inputs()) {
      inputs.push_back(port_of(input, input->name));
    }
    for (const Value* cache : caches_) {
      outputs.push_back(port_of(cache, "updated." + cache->name));
    }
    model.inputs = std::move(inputs);
    model.outputs = std::move(outputs);
    model.graph = std::move(graph_);
  }

 private:
  using Role = DecoderSignature::Role;

  static constexpr int64_t kSourceLength = SourceAttention::kTrialLength;

  Dims shape_of_cache(size_t cache, const Dim& rows, const Dim& length) const {
    const Shape& empty = signature_.caches[cache].empty;
    return {rows, empty[1], length, empty[3]};
  }

  /// The shape of an input that is no past, if it has sizes that vary.
  static std::optional<Dims> shape_for(Role role, const Dim& rows, const Dim& past,
                                       const Dim& width) {
    switch (role) {
      case Role::kTokens:
      case Role::kPositions: return Dims{rows, width};
      case Role::kMask: return Dims{rows, past + width};
      case Role::kCachePosition: return Dims{width};
      default: return std::nullopt;
    }
  }

  /// Tells the graph how its sizes hang together, takes the branch that has a past, and cleans up.
  void specialize() {
    const Dim past = Dim::unknown();
    const Dim source_length = Dim::unknown() + 1;
    const Values outputs = graph_.outputs();
    graph_.remove_outputs();
    graph_.add_output(outputs[signature_.logits]);
    for (const DecoderSignature::Cache& cache : signature_.caches) {
      if (cache.empty.size() != 4 || cache.sequence_axis != 2 || cache.empty[0] != 1) {
        refuse("\"{}\" is not [batch, heads, length, size]", ports_[cache.input].name);
      }
      old_inputs_[cache.input]->type.shape = shape_of_cache(pasts_.size(), rows_, past);
      pasts_.push_back(old_inputs_[cache.input]);
      graph_.add_output(outputs[cache.output]);
    }
    for (size_t index = 0; index < old_inputs_.size(); ++index) {
      const Role role = signature_.roles[index];
      if (std::optional<Dims> shape = shape_for(role, rows_, past, width_)) {
        old_inputs_[index]->type.shape = std::move(shape);
      } else if (role == Role::kSourceCache) {
        old_inputs_[index]->type.shape = source_.shape_of(old_inputs_[index], rows_, source_length);
      } else if (role != Role::kPast && role != Role::kSource && role != Role::kSourceMask) {
        graph_.replace(old_inputs_[index],
                       graph_.add_constant(describe_chunk(role, ports_[index], 1, 1, 1)));
      }
    }
    widen_narrow_floats(graph_);
    Optimizer(graph_, Optimization::kBasic, {}, team_).clean_up(graph_);
  }

  ProbeCase try_with(int64_t rows, int64_t width, int64_t past) const {
    std::vector<Fact> inputs;
    size_t cache = 0;
    for (size_t index = 0; index < ports_.size(); ++index) {
      const Role role = signature_.roles[index];
      const ElementType element = ports_[index].type.element;
      if (role == Role::kTokens) {
        inputs.push_back({{element, Dims{rows, width}}});
      } else if (role == Role::kPast) {
        inputs.push_back({{element, shape_of_cache(cache++, rows, past)}});
      } else if (role == Role::kSourceCache) {
        inputs.push_back({{element, source_.shape_of(old_inputs_[index], rows, kSourceLength)}});
      } else {
        inputs.push_back(Fact::of(describe_chunk(role, ports_[index], rows, past, width)));
      }
    }
    return {rows, width, past, Probe(graph_, inputs, team_)};
  }

  /// Trials of one width are neighbours, and there are as many of them as they have rows: `compare`
  /// gives each row the past of one of them.
  void run_trials(bool one_at_a_time) {
    if (context_ < kLeastContext) {
      refuse("its context is too short to try it out");
    }
    trials_.push_back(try_with(2, 3, 2));
    trials_.push_back(try_with(2, 3, context_ - 3));
    trials_.push_back(try_with(1, 4, one_at_a_time ? 1 : 0));
    trials_.push_back(try_with(3, 1, 1));
    trials_.push_back(try_with(3, 1, context_ / 2));
    trials_.push_back(try_with(3, 1, context_ - 1));
    for (auto trial = trials_.rbegin(); trial != trials_.rend(); ++trial) {
      if (trial->width == 1 || !one_at_a_time) {
        mask_trials_.push_back(&*trial);
      }
    }
    const Shape logits = trials_[0].probe.shape(graph_.outputs()[0]);
    if (logits.size() != 3 || logits[0] != trials_[0].rows || logits[1] != trials_[0].width) {
      refuse("it does not give logits for each token");
    }
    vocabulary_ = logits[2];
  }

  void require_each_cache_once(std::span<const AttentionSite> sites) const {
    std::vector<int> readers(pasts_.size());
    for (const AttentionSite& site : sites) {
      for (const CacheAppend& append : {site.keys, site.values}) {
        ++readers[append.cache];
        if (before_casts(graph_.outputs()[1 + append.cache]) != append.result) {
          refuse("what follows \"{}\" is not that and the new tokens", pasts_[append.cache]->name);
        }
      }
    }
    for (size_t cache = 0; cache < pasts_.size(); ++cache) {
      if (readers[cache] != 1) {
        refuse("\"{}\" is read by {} that Ferrule knows", pasts_[cache]->name,
               readers[cache] == 0 ? "no attention" : "more than one attention");
      }
    }
  }

  void add_inputs(std::span<const AttentionSite> sites) {
    for (size_t count = old_inputs_.size(); count > 0; --count) {
      graph_.remove_input(count - 1);
    }
    tokens_ = graph_.add_input("tokens", {ElementType::kInt64, Dims{rows_, width_}});
    starts_ = graph_.add_input("starts", {ElementType::kInt64, Dims{rows_}});
    last_ = graph_.add_input("last", {ElementType::kInt64, Dims{rows_, 1}});
    const Dim capacity = Dim::unknown() + 1;
    for (const Value* past : pasts_) {
      caches_.push_back(graph_.add_input(
          past->name, {ElementType::kFloat32, shape_of_cache(caches_.size(), rows_, capacity)}));
    }
    updated_caches_.resize(caches_.size());
    if (Value* queries = source_.add_inputs(sites, rows_, capacity)) {
      caches_.push_back(queries);
    }
  }

  /// Replaces the old inputs but the pasts, and each value that turned out to hold positions.
  void add_positions(size_t old_values) {
    Builder builder(graph_, graph_.nodes().front());
    AttentionSteps steps(builder);
    Value* width = steps.size(tokens_, 1);
    // Padding may run past the end of a table of positions.
    Value* positions = builder.add(
        "Min", {chunk_positions(builder, starts_, width), builder.integer(context_ - 1)});
    const auto replace = [&](Value* old_value, Value* new_value) {
      graph_.replace(old_value, builder.cast(new_value, old_value->type.element));
    };
    replace_positions(graph_, builder, old_values, positions, trials_);
    for (size_t index = 0; index < old_inputs_.size(); ++index) {
      const Role role = signature_.roles[index];
      if (role == Role::kTokens) {
        replace(old_inputs_[index], tokens_);
      } else if (role == Role::kCachePosition) {
        replace(old_inputs_[index], steps.positions(width));
      } else if (role == Role::kMask) {
        replace(old_inputs_[index],
                builder.add("Expand", {builder.integer(1), builder.add("Shape", {tokens_})}));
      }
    }
  }

  void attend(const AttentionSite& site) {
    const Probe& probe = trials_[0].probe;
    Builder builder(graph_, *site.last);
    AttentionSteps steps(builder);
    // An earlier layer's result is never an operand itself, so these are as they were found.
    const auto in_float32 = [&](Value* value) {
      return builder.cast(value, ElementType::kFloat32);
    };
    const Shape query_shape = probe.shape(site.query.value);
    const bool is_folded = query_shape.size() == 3;
    Value* query = in_float32(site.query.value);
    if (is_folded) {
      query = builder.add(
          "Reshape",
          {query, steps.join({steps.size(tokens_, 0), builder.integers({site.heads}),
                              steps.size(tokens_, 1), builder.integers({query_shape[2]})})});
    }
    AttentionCall call{.query = {query, site.query.rows_first},
                       .scale = site.scale,
                       .window = site.window,
                       .softcap = site.softcap};
    Value* result = nullptr;
    if (site.reads_source()) {
      result = source_.attend(builder, call, starts_).value;
    } else {
      call.key = {in_float32(site.keys.added)};
      call.value = {in_float32(site.values.added)};
      KeyValueCache cache = {caches_[site.keys.cache], caches_[site.values.cache]};
      result = attend_in_cache(builder, call, cache, starts_).value;
      updated_caches_[site.keys.cache] = cache.keys;
      updated_caches_[site.values.cache] = cache.values;
    }
    if (probe.shape(site.last->output(0)).size() == 3) {
      result =
          builder.add("Reshape", {result, steps.join({builder.integers({-1}), steps.size(result, 2),
                                                      steps.size(result, 3)})});
    }
    builder.commit_and_absorb(builder.cast(result, site.last->output(0)->type.element));
  }

  /// Old exports cut a table of angles to the length so far, before they look positions up in it.
  void take_whole_tables() {
    for (const Node& node : graph_.nodes()) {
      if (node.op == "Slice" && node.input(0)->constant &&
          trials_[0].probe.shape(node.output(0)) != trials_[1].probe.shape(node.output(0))) {
        graph_.replace(node.output(0), node.input(0));
      }
    }
  }

  /// What still reads the past may read only its shape, and is shown an empty one.
  void drop_the_past(std::span<const AttentionSite> sites) {
    const std::vector<bool> is_read = values_needed_for_their_data(graph_);
    const auto was_read = [&](const Value* past) { return is_read[past->id()]; };
    if (const auto read = std::ranges::find_if(pasts_, was_read); read != pasts_.end()) {
      refuse("something other than attention reads \"{}\"", (*read)->name);
    }
    for (const AttentionSite& site : sites) {
      for (const CacheAppend& append : {site.keys, site.values}) {
        graph_.replace(append.result, append.added);
      }
    }
    Builder builder(graph_, graph_.nodes().front());
    AttentionSteps steps(builder);
    for (size_t cache = 0; cache < pasts_.size(); ++cache) {
      const Shape& empty = signature_.caches[cache].empty;
      Value* shape = steps.join({steps.size(tokens_, 0), builder.integers(empty.range(1, 4))});
      graph_.replace(pasts_[cache], builder.add("ConstantOfShape", {shape}));
    }
    remove_unused(graph_);
    if (const auto used = std::ranges::find_if(old_inputs_, &Value::is_used);
        used != old_inputs_.end()) {
      refuse("something other than attention reads \"{}\"", (*used)->name);
    }
  }

  void compare(const Equivalence& equivalence) const {
    for (std::span<const ProbeCase> rest = trials_; !rest.empty();
         rest = rest.subspan(rest[0].rows)) {
      const int64_t rows = rest[0].rows;
      Shape starts;
      for (const ProbeCase& trial : rest.first(rows)) {
        starts.push_back(trial.past);
      }
      std::vector<Fact> inputs = {{{ElementType::kInt64, Dims{rows, rest[0].width}}},
                                  Fact::of(Tensor::list<int64_t>(starts)),
                                  {{ElementType::kInt64, Dims{rows, 1}}}};
      for (const Value* input : std::span(graph_.inputs()).subspan(inputs.size())) {
        const Dims& shape = *input->type.shape;
        const bool grows = std::ranges::count(caches_, input) > 0;
        inputs.push_back(
            {{ElementType::kFloat32,
              Dims{grows ? rows : 1, shape[1], grows ? context_ : kSourceLength, shape[3]}}});
      }
      equivalence.require(graph_, Probe(graph_, inputs, team_), rest.first(rows));
    }
  }

  void finish_logits() {
    Values outputs = graph_.outputs();
    graph_.remove_outputs();
    outputs[0] = before_casts(outputs[0]);
    keep_last_logits(graph_, outputs[0], last_);
    if (outputs[0]->type.element != ElementType::kFloat32) {
      refuse("its logits are {}", outputs[0]->type.element);
    }
    for (Value* output : outputs) {
      graph_.add_output(output);
    }
    remove_unused(graph_);
  }

  const std::vector<Port>& ports_;
  const DecoderSignature& signature_;
  int64_t context_;
  Team& team_;
  Graph graph_;
  Values old_inputs_;
  SourceAttention source_;
  Values pasts_;
  Dim rows_ = Dim::unknown() + 1;
  Dim width_ = Dim::unknown() + 1;
  int64_t vocabulary_ = 0;
  std::vector<ProbeCase> trials_;
  std::vector<const ProbeCase*> mask_trials_;

  Value* tokens_ = nullptr;
  Value* starts_ = nullptr;
  Value* last_ = nullptr;
  Values caches_;
  Values updated_caches_;
};

}  // namespace

void rewrite_in_place(Model& model, const DecoderSignature& signature,
                      const DecoderSettings& settings, bool one_at_a_time, Team& team) {
  InPlaceRewriter rewriter(model, signature, settings, team);
  rewriter.rewrite(one_at_a_time);
  rewriter.hand_over(model);
}

}  // namespace ferrule
