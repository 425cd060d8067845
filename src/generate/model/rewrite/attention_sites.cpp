// Exporters spell attention in many ways, so little is matched literally. Only the path from the
// past to the two products is followed. What the nodes along it do, and what the mask means, is
// found by running them.

#include "generate/model/rewrite/attention_sites.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "generate/model/rewrite/visibility.h"
#include "ops/attention/attention.h"
#include "ops/evaluate.h"
#include "optimize/match.h"

namespace ferrule {
namespace {

std::optional<float> single_float(const Value* value) {
  const Tensor& data = value->constant;
  return data.element() == ElementType::kFloat32 && data.size() == 1
             ? std::optional(*data.data<float>())
             : std::nullopt;
}

bool is_hiding_score(const Value* value) {
  return single_float(value).value_or(0) <= kHidingScore;
}

/// The other operand of a product or a quotient with one number, and the factor that it gets.
std::optional<WithScalar> scaling_by(const Node& node) {
  if (node.op != "Mul" && node.op != "Div") {
    return std::nullopt;
  }
  if (const std::optional<float> second = single_float(node.input(1))) {
    return WithScalar{node.input(0), node.op == "Div" ? 1 / *second : *second};
  }
  const std::optional<float> first = node.op == "Mul" ? single_float(node.input(0)) : std::nullopt;
  return first ? std::optional(WithScalar{node.input(1), *first}) : std::nullopt;
}

bool only_moves_elements(const Node& node) {
  return node.spec->is(kView) || node.op == "Transpose" || node.op == "Expand" ||
         node.op == "Tile" || node.op == "Slice";
}

/// The way from a cache to an operand of attention.
struct CacheRead {
  CacheAppend append;
  std::vector<const Node*> moves;  ///< The last one first.
  float scale = 1;
};

class SiteFinder {
 public:
  SiteFinder(const Values& pasts, const Values& source_caches, std::span<const ProbeCase> trials,
             std::span<const ProbeCase* const> mask_trials, Team& team)
      : pasts_(pasts),
        source_caches_(source_caches),
        trials_(trials),
        small_(trials[0]),
        mask_trials_(mask_trials),
        team_(team) {}

  std::optional<AttentionSite> examine(Node& node) const {
    const bool is_fused = node.op == "ferrule.Attention";
    if (!is_fused && node.op != "MatMul") {
      return std::nullopt;
    }
    const std::optional<CacheRead> values = trace_cache(node.input(is_fused ? 2 : 1));
    const Node* softmax = is_fused ? nullptr : softmax_behind(node.input(0));
    if (!values || (!is_fused && softmax == nullptr)) {
      return std::nullopt;
    }
    AttentionSite site{.last = &node, .values = values->append};
    Masking masking;
    const std::optional<CacheRead> keys = trace_cache(
        is_fused ? read_fused(node, site, masking) : read_scores(*softmax, site, masking));
    const Shape query = small_.probe.shape(site.query.value);
    if (!keys || (keys->append.added == nullptr) != (values->append.added == nullptr) ||
        values->scale != 1 || query.size() < 3 || query.size() > 4 ||
        query[site.query.rows_first ? 1 : query.size() - 2] != small_.width) {
      refuse("its operands are not those of attention to a cache");
    }
    site.keys = keys->append;
    site.scale *= keys->scale;
    site.heads = element_count(query) / (small_.rows * small_.width * query.back());
    const bool is_grouped = is_fused && node.attributes.flag("grouped");
    require_shared_heads(*keys, site.heads, is_grouped, !is_fused);
    require_shared_heads(*values, site.heads, is_grouped, false);
    if (!site.reads_source()) {
      site.window = causal_window(masking, mask_trials_);
    } else if (!masking.terms.empty() || node.input(AttentionInput::kKeyLengths) != nullptr ||
               node.attributes.string("causal", "none") != "none") {
      refuse("it masks the source");
    }
    return site;
  }

 private:
  bool is_known(const Value* value) const { return static_cast<bool>(small_.probe.data(value)); }

  std::optional<CacheAppend> append_at(const Node& node) const {
    const bool concatenates = node.op == "Concat" && node.inputs().size() == 2;
    const bool scatters = node.op == "TensorScatter" && node.input(2) != nullptr;
    if (!concatenates && !scatters) {
      return std::nullopt;
    }
    Value* past = before_casts(node.input(0));
    if (const Node* pad = scatters ? made_by(past, "Pad") : nullptr) {
      past = before_casts(pad->input(0));
    }
    const auto found = std::ranges::find(pasts_, past);
    if (found == pasts_.end()) {
      return std::nullopt;
    }
    for (const ProbeCase& trial : trials_) {
      const auto is_past = [&](int64_t start) { return start == trial.past; };
      Shape shape = trial.probe.shape(past);
      shape[2] = trial.total();
      if (trial.probe.shape(node.output(0)) != shape ||
          (scatters &&
           !(is_known(node.input(2)) &&
             std::ranges::all_of(trial.probe.data(node.input(2)).integers(), is_past)))) {
        refuse("{} does not put the new tokens after the past", node);
      }
    }
    return CacheAppend{static_cast<size_t>(found - pasts_.begin()), node.input(1), node.output(0)};
  }

  std::optional<CacheRead> trace_cache(Value* value) const {
    CacheRead read;
    while (const Node* node = before_casts(value)->producer()) {
      if (const std::optional<CacheAppend> append = append_at(*node)) {
        read.append = *append;
        return read;
      }
      if (const std::optional<WithScalar> scaling = scaling_by(*node)) {
        read.scale *= scaling->scalar;
        value = scaling->value;
      } else if (only_moves_elements(*node)) {
        read.moves.push_back(node);
        value = node->input(0);
      } else {
        break;
      }
    }
    const auto source = std::ranges::find(source_caches_, before_casts(value));
    if (source == source_caches_.end()) {
      return std::nullopt;
    }
    read.append = {static_cast<size_t>(source - source_caches_.begin()), nullptr, *source};
    return read;
  }

  /// Sends numbered elements along the way, to see that each query head gets the cache head of its
  /// group, with the rows in order.
  void require_shared_heads(const CacheRead& read, int64_t heads, bool is_grouped,
                            bool is_transposed) const {
    const Shape cache = small_.probe.shape(read.append.result);
    Tensor moved(ElementType::kInt32, cache);
    std::iota(moved.data<int32_t>(), moved.data<int32_t>() + moved.size(), 0);
    for (auto next = read.moves.rbegin(); next != read.moves.rend(); ++next) {
      moved = move(**next, moved);
    }
    const int64_t size = cache[3];
    const int64_t matrix = cache[2] * size;
    const int64_t copies = moved.size() / element_count(cache);
    bool is_right = moved.rank() >= 3 && moved.size() == copies * element_count(cache) &&
                    moved.dimension(is_transposed ? -2 : -1) == size && heads % cache[1] == 0 &&
                    (copies * cache[1] == heads || (copies == 1 && (is_grouped || cache[1] == 1)));
    for (int64_t index = 0; is_right && index < moved.size(); ++index) {
      const int64_t within = index % matrix;
      const int64_t place = is_transposed ? within % cache[2] * size + within / cache[2] : within;
      is_right = moved.data<int32_t>()[index] == index / matrix / copies * matrix + place;
    }
    if (!is_right) {
      refuse("it rearranges the cache in a way that attention does not");
    }
  }

  Tensor move(const Node& node, const Tensor& first) const {
    std::vector<Datum> data;
    std::vector<const Datum*> inputs;
    data.reserve(node.inputs().size());
    for (const Value* input : node.inputs()) {
      if (input != nullptr && !inputs.empty() && !is_known(input)) {
        refuse("{} depends on the tokens", node);
      }
      inputs.push_back(input == nullptr
                           ? nullptr
                           : &data.emplace_back(inputs.empty() ? first : small_.probe.data(input)));
    }
    return evaluate(node, inputs, team_)[0].tensor();
  }

  /// Steps back over casts, and over views that keep the matrices whole.
  Value* before_views(Value* value) const {
    while (true) {
      value = before_casts(value);
      const Node* node = value->producer();
      if (node == nullptr || !node->spec->is(kView)) {
        return value;
      }
      const Shape from = small_.probe.shape(node->input(0));
      const Shape to = small_.probe.shape(value);
      if (from.size() < 2 || to.size() < 2 ||
          !std::equal(from.end() - 2, from.end(), to.end() - 2)) {
        return value;
      }
      value = node->input(0);
    }
  }

  const Node* softmax_behind(Value* weights) const {
    weights = before_views(weights);
    // PyTorch clears the rows that are wholly masked, of which a causal mask has none.
    if (const Node* where = made_by(weights, "Where"); where && made_by(where->input(0), "IsNaN")) {
      weights = before_views(where->input(2));
    }
    const Node* softmax = made_by(weights, "Softmax");
    if (softmax == nullptr) {
      return nullptr;
    }
    const size_t rank = small_.probe.shape(weights).size();
    return resolve_axis(softmax->attributes.integer("axis", -1), rank) + 1 == rank ? softmax
                                                                                   : nullptr;
  }

  /// If the node masks scores, notes how, and returns those.
  Value* read_masking(const Node& node, float factor, Masking& masking) const {
    for (size_t side = 0; side < 2; ++side) {
      if (node.op == "Add" && is_known(node.input(side))) {
        masking.terms.push_back({Masking::Term::kAdded, node.input(side), factor});
        return node.input(1 - side);
      }
      if (node.op == "Where" && is_hiding_score(node.input(1 + side)) && factor > 0) {
        masking.terms.push_back(
            {side == 0 ? Masking::Term::kKeepsWhereFalse : Masking::Term::kKeepsWhereTrue,
             node.input(0)});
        return node.input(2 - side);
      }
      if (node.op == "Max" && node.inputs().size() == 2 && is_hiding_score(node.input(side))) {
        return node.input(1 - side);
      }
    }
    return nullptr;
  }

  /// Goes back from a softmax to the product of queries and keys. Returns the transposed keys.
  Value* read_scores(const Node& softmax, AttentionSite& site, Masking& masking) const {
    Value* scores = softmax.input(0);
    while (const Node* node = before_views(scores)->producer()) {
      if (node->op == "MatMul") {
        site.query = {node->input(0)};
        return node->input(1);
      }
      if (const std::optional<WithScalar> scaling = scaling_by(*node)) {
        site.scale *= scaling->scalar;
        scores = scaling->value;
      } else if (node->op == "Tanh" && site.softcap == 0 && site.scale > 0) {
        site.softcap = site.scale;  // The factor stays, since the cap divides by it.
        scores = node->input(0);
      } else {
        scores = site.softcap == 0 ? read_masking(*node, site.scale, masking) : nullptr;
      }
      if (scores == nullptr) {
        refuse("{} changes the scores in a way that attention does not", *node);
      }
    }
    refuse("its scores are no product");
  }

  /// Returns the keys.
  static Value* read_fused(const Node& node, AttentionSite& site, Masking& masking) {
    const AttentionSettings settings(node.attributes);
    if (settings.key_rows_first || settings.value_rows_first ||
        settings.query_rows_first != settings.output_rows_first) {
      refuse("its operands are laid out differently from the cache");
    }
    site.query = {node.input(AttentionInput::kQuery), settings.query_rows_first};
    site.scale = settings.scale;
    site.softcap = settings.softcap;
    masking.fused = &node;
    if (const Value* mask = node.input(AttentionInput::kMask)) {
      masking.terms.push_back({Masking::Term::kAdded, mask});
    }
    return node.input(AttentionInput::kKey);
  }

  const Values& pasts_;
  const Values& source_caches_;
  std::span<const ProbeCase> trials_;
  const ProbeCase& small_;
  std::span<const ProbeCase* const> mask_trials_;
  Team& team_;
};

}  // namespace

Value* before_casts(Value* value) {
  constexpr ElementSet kReal = kFloats | ElementSet{ElementType::kFloat16, ElementType::kBfloat16};
  while (const Node* cast = made_by(value, "Cast")) {
    if (!kReal.has(value->type.element) || !kReal.has(cast->input(0)->type.element)) {
      break;
    }
    value = cast->input(0);
  }
  return value;
}

std::vector<AttentionSite> find_attention_sites(Graph& graph, const Values& pasts,
                                                const Values& source_caches,
                                                std::span<const ProbeCase> trials,
                                                std::span<const ProbeCase* const> mask_trials,
                                                Team& team) {
  const SiteFinder finder(pasts, source_caches, trials, mask_trials, team);
  std::vector<AttentionSite> sites;
  for (Node& node : graph.nodes()) {
    try {
      if (std::optional<AttentionSite> site = finder.examine(node)) {
        sites.push_back(*site);
      }
    } catch (const Error& error) {
      throw error.within(text("the attention that ends at {}", node));
    }
  }
  return sites;
}

}  // namespace ferrule
