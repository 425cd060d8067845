// Tree ensembles: the attributes of each operator become `Trees`, which a `Forest` runs.

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/ml/forest.h"
#include "ops/ml/lists.h"
#include "ops/ml/prediction.h"

namespace ferrule {
namespace {

using namespace ml;
using Test = Trees::Test;

std::span<const int64_t> integer_list(const Attributes& attributes, const std::string& name,
                                      size_t length) {
  require_length(name, attributes.integers(name).size(), length);
  return attributes.integers(name);
}

template <typename Enum>
Enum numbered(std::string_view name, int64_t number, Enum last) {
  if (number < 0 || number > static_cast<int64_t>(last)) {
    refuse("attribute \"{}\" cannot be {}", name, number);
  }
  return static_cast<Enum>(number);
}

/// The nodes, with what every version of the operators says of them in the same way.
std::vector<Trees::Node> read_nodes(const Attributes& attributes,
                                    std::initializer_list<std::string_view> threshold_names) {
  attributes.ignore({"nodes_hitrates", "nodes_hitrates_as_tensor"});
  const auto features = attributes.integers("nodes_featureids");
  const auto nan_is_true = attributes.integers("nodes_missing_value_tracks_true");
  const std::vector<double> thresholds = numbers(attributes, threshold_names);
  require_length(*threshold_names.begin(), thresholds.size(), features.size());
  std::vector<Trees::Node> nodes(features.size());
  for (size_t index = 0; index < nodes.size(); ++index) {
    nodes[index].feature = features[index];
    nodes[index].threshold = thresholds[index];
    nodes[index].nan_is_true = index < nan_is_true.size() && nan_is_true[index] != 0;
  }
  return nodes;
}

Test test_named(std::string_view name) {
  static constexpr std::array<std::string_view, 6> kBranches = {
      "BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"};
  const auto* found = std::ranges::find(kBranches, name);
  if (found == kBranches.end() && name != "LEAF") {
    refuse("a node's mode cannot be \"{}\"", name);
  }
  return found == kBranches.end() ? Test::kLeaf : static_cast<Test>(found - kBranches.begin());
}

/// Finds nodes by the number of their tree and their number within it.
class NodeIndex {
 public:
  NodeIndex(std::span<const int64_t> trees, std::span<const int64_t> nodes) {
    for (size_t position = 0; position < nodes.size(); ++position) {
      entries_.push_back({{trees[position], nodes[position]}, position});
    }
    if (!std::ranges::is_sorted(entries_)) {
      std::ranges::sort(entries_);
    }
    const auto twin = std::ranges::adjacent_find(entries_, {}, &Entry::first);
    if (twin != entries_.end()) {
      fail(ErrorCode::kInvalidGraph, "tree {} has two nodes numbered {}", twin->first.first,
           twin->first.second);
    }
  }

  size_t find(int64_t tree, int64_t node) const {
    const auto found = std::ranges::lower_bound(entries_, Name(tree, node), {}, &Entry::first);
    require(found != entries_.end() && found->first == Name(tree, node), "tree {} has no node {}",
            tree, node);
    return found->second;
  }

  /// A tree's root is the first of its nodes in the attributes.
  std::vector<size_t> roots() const {
    std::vector<size_t> roots;
    for (size_t index = 0; index < entries_.size(); ++index) {
      if (index == 0 || entries_[index].first.first != entries_[index - 1].first.first) {
        roots.push_back(entries_[index].second);
      }
      roots.back() = std::min(roots.back(), entries_[index].second);
    }
    return roots;
  }

 private:
  using Name = std::pair<int64_t, int64_t>;
  using Entry = std::pair<Name, size_t>;

  std::vector<Entry> entries_;
};

/// Reads the form of versions 1 and 3, whose votes are in attributes that start with `votes`.
Trees read_numbered_trees(const Attributes& attributes, const std::string& votes, int64_t targets) {
  Trees trees{.nodes = read_nodes(attributes, {"nodes_values", "nodes_values_as_tensor"}),
              .targets = targets};
  const size_t count = trees.nodes.size();
  const auto tree_ids = integer_list(attributes, "nodes_treeids", count);
  const auto if_true = integer_list(attributes, "nodes_truenodeids", count);
  const auto if_false = integer_list(attributes, "nodes_falsenodeids", count);
  const auto modes = attributes.strings("nodes_modes");
  require_length("nodes_modes", modes.size(), count);
  const NodeIndex index(tree_ids, integer_list(attributes, "nodes_nodeids", count));
  trees.roots = index.roots();
  for (size_t position = 0; position < count; ++position) {
    Trees::Node& node = trees.nodes[position];
    node.test = test_named(modes[position]);
    if (node.test != Test::kLeaf) {
      node.if_true = index.find(tree_ids[position], if_true[position]);
      node.if_false = index.find(tree_ids[position], if_false[position]);
    }
  }

  const auto weights = numbers(attributes, {votes + "_weights", votes + "_weights_as_tensor"});
  const auto vote_trees = integer_list(attributes, votes + "_treeids", weights.size());
  const auto vote_nodes = integer_list(attributes, votes + "_nodeids", weights.size());
  const auto vote_targets = integer_list(attributes, votes + "_ids", weights.size());
  for (size_t vote = 0; vote < weights.size(); ++vote) {
    Trees::Node& leaf = trees.nodes[index.find(vote_trees[vote], vote_nodes[vote])];
    leaf.votes.emplace_back(vote_targets[vote], weights[vote]);
  }
  return trees;
}

/// Reads the form of version 5, where branches and leaves are listed apart.
Trees read_listed_trees(const Attributes& attributes) {
  Trees trees{
      .nodes = read_nodes(attributes, {"nodes_splits"}),
      .targets = attributes.integer("n_targets"),
      .aggregate = numbered("aggregate_function", attributes.integer("aggregate_function", 1),
                            Trees::Aggregate::kMax)};
  const size_t branches = trees.nodes.size();
  const std::vector<double> weights = numbers(attributes, {"leaf_weights"});
  const auto position_of = [&](int64_t number, bool is_leaf) -> size_t {
    require(number >= 0 && number < static_cast<int64_t>(is_leaf ? weights.size() : branches),
            "there is no {} {}", is_leaf ? "leaf" : "node", number);
    return is_leaf ? branches + number : number;
  };

  const Shape modes = attributes.tensor("nodes_modes").integers();
  require_length("nodes_modes", modes.size(), branches);
  const auto if_true = integer_list(attributes, "nodes_truenodeids", branches);
  const auto if_false = integer_list(attributes, "nodes_falsenodeids", branches);
  const auto true_is_leaf = integer_list(attributes, "nodes_trueleafs", branches);
  const auto false_is_leaf = integer_list(attributes, "nodes_falseleafs", branches);
  const std::vector<double> members = numbers(attributes, {"membership_values"});
  auto next_member = members.begin();
  for (size_t index = 0; index < branches; ++index) {
    Trees::Node& node = trees.nodes[index];
    node.test = numbered("nodes_modes", modes[index], Test::kMember);
    node.if_true = position_of(if_true[index], true_is_leaf[index] != 0);
    node.if_false = position_of(if_false[index], false_is_leaf[index] != 0);
    if (node.test == Test::kMember) {
      require(next_member != members.end(), "attribute \"membership_values\" has too few sets");
      const auto end =
          std::find_if(next_member, members.end(), [](double x) { return std::isnan(x); });
      node.members.assign(next_member, end);
      next_member = end == members.end() ? end : end + 1;
    }
  }

  const auto leaf_targets = integer_list(attributes, "leaf_targetids", weights.size());
  for (size_t leaf = 0; leaf < weights.size(); ++leaf) {
    trees.nodes.push_back({.votes = {{leaf_targets[leaf], weights[leaf]}}});
  }
  for (const int64_t root : attributes.integers("tree_roots")) {
    trees.roots.push_back(position_of(root, false));
  }
  return trees;
}

Trees read_regressor_trees(const Attributes& attributes) {
  Trees trees = read_numbered_trees(attributes, "target", attributes.integer("n_targets", 1));
  if (attributes.has("aggregate_function")) {
    trees.aggregate =
        attributes.choice<Trees::Aggregate>("aggregate_function", {"AVERAGE", "SUM", "MIN", "MAX"});
  }
  return trees;
}

std::vector<double> read_base_values(const Attributes& attributes, size_t targets) {
  std::vector<double> values = numbers(attributes, {"base_values", "base_values_as_tensor"});
  require(values.size() <= targets, "it has {} base values for {} scores", values.size(), targets);
  return values;
}

void add_base_values(std::span<const double> base_values, std::span<double> scores) {
  std::ranges::transform(base_values, scores, scores.begin(), std::plus());
}

Dim checked_row_count(const InferContext& node, const Forest& forest) {
  const Rows rows = input_rows(node);
  require(!rows.features.is_known() || rows.features.value() >= forest.least_features(),
          "the input has {} features, but the trees read {}", rows.features,
          forest.least_features());
  return rows.count;
}

/// TreeEnsemble, whose scores have the type of the input, and TreeEnsembleRegressor.
class TreeRegressor final : public Operator {
 public:
  explicit TreeRegressor(const Node& node)
      : is_version_5_(node.op.ends_with("Ensemble")),
        forest_(is_version_5_ ? read_listed_trees(node.attributes)
                              : read_regressor_trees(node.attributes)) {
    const Attributes& attributes = node.attributes;
    if (is_version_5_) {
      transform_ = numbered("post_transform", attributes.integer("post_transform", 0),
                            PostTransform::kProbit);
    } else {
      transform_ = read_post_transform(attributes);
      base_values_ = read_base_values(attributes, forest_.targets());
    }
  }

  void infer(InferContext& node) const override {
    if (!is_version_5_) {
      node.output(0).element = ElementType::kFloat32;
    }
    node.output(0).shape = Dims{checked_row_count(node, forest_), forest_.targets()};
  }

  void run(RunContext& node) const override {
    const Tensor& output = node.output(0);
    dispatch<kFloats>(output.element(), [&]<typename T>() {
      forest_.score(node.input(0), node.team(), [&](int64_t row, std::span<double> scores) {
        add_base_values(base_values_, scores);
        apply(transform_, scores);
        std::copy(scores.begin(), scores.end(), output.data<T>() + row * scores.size());
      });
    });
  }

 private:
  bool is_version_5_;
  Forest forest_;
  PostTransform transform_ = PostTransform::kNone;
  std::vector<double> base_values_;
};

/// With two classes, converters often let all leaves vote under one class's number, meaning the
/// second class. The sum is then its probability if no weight is negative, and else its margin.
class TreeClassifier final : public Classifier {
 public:
  explicit TreeClassifier(const Attributes& attributes)
      : Classifier(attributes, "classlabels_int64s"),
        forest_(read_numbered_trees(attributes, "class", class_count())),
        base_values_(read_base_values(attributes, class_count())) {
    const auto voted = attributes.integers("class_ids");
    if (class_count() == 2 && base_values_.size() < 2 && !voted.empty() &&
        std::ranges::count(voted, voted[0]) == std::ssize(voted)) {
      sole_class_ = voted[0] == 0 ? 0 : 1;
      const auto weights = numbers(attributes, {"class_weights", "class_weights_as_tensor"});
      sum_is_probability_ = takes_probabilities() && std::ranges::min(weights) >= 0;
    }
  }

  void infer(InferContext& node) const override {
    set_elements(node);
    set_classifier_shapes(node, checked_row_count(node, forest_), class_count());
  }

  void run(RunContext& node) const override {
    const Tensor& input = node.input(0);
    const Tensor all = scores_output(node, input.rank() == 1 ? 1 : input.shape()[0], class_count());
    forest_.score(input, node.team(), [&](int64_t row, std::span<double> sums) {
      add_base_values(base_values_, sums);
      const auto scores = all.elements<float>().subspan(row * sums.size(), sums.size());
      std::copy(sums.begin(), sums.end(), scores.begin());
      if (sole_class_ == 0) {
        spread_over_two_classes(scores[0], sum_is_probability_, scores);
      }
      const bool second_wins = sole_class_ >= 0 && scores[1] > (sum_is_probability_ ? 0.5F : 0);
      conclude(node, row, sole_class_ >= 0 ? int64_t{second_wins} : best_class(scores), scores);
    });
  }

 private:
  Forest forest_;
  std::vector<double> base_values_;
  int sole_class_ = -1;
  bool sum_is_probability_ = false;
};

}  // namespace

OperatorTable tree_ensemble_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "ai.onnx.ml.TreeEnsemble", .create = make<TreeRegressor>},
      {.name = "ai.onnx.ml.TreeEnsembleRegressor",
       .create = make<TreeRegressor>,
       .elements = kFeatureElements},
      {.name = "ai.onnx.ml.TreeEnsembleClassifier",
       .create = make<TreeClassifier>,
       .most_outputs = 2,
       .elements = kFeatureElements},
  });
  return kTable;
}

}  // namespace ferrule
