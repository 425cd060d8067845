#include "ops/ml/forest.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>
#include <unordered_map>

#include "graph/dispatch.h"

namespace ferrule::ml {
namespace {

using Aggregate = Trees::Aggregate;
using Test = Trees::Test;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Walks that proceed in step: enough to hide a load from the second-level cache.
constexpr int kWalks = 8;

/// A block of rows visits one tree after another. Its columns and scores stay in cache meanwhile.
constexpr int64_t kMostBlockRows = 256;
constexpr int64_t kBlockValues = 16 << 10;

bool is_sum(Aggregate aggregate) {
  return aggregate == Aggregate::kSum || aggregate == Aggregate::kAverage;
}

/// The threshold that turns `>` into `>=`.
double just_above(double value) {
  return value == kInfinity ? kNan : std::nextafter(value, kInfinity);
}

}  // namespace

/// Builds the steps from the leaves up. A subtree is a value: its first step, which its parent
/// places next to its sibling's.
class Forest::Compiler {
 public:
  Compiler(const Trees& trees, Forest& forest)
      : trees_(trees), forest_(forest), compiled_(trees.nodes.size()), begun_(trees.nodes.size()) {}

  void add_tree(size_t root) {
    for (std::vector<size_t> path = {enter(root)}; !path.empty();) {
      const size_t position = path.back();
      const Trees::Node& node = trees_.nodes[position];
      if (compiled_[position]) {
        path.pop_back();
      } else if (node.test == Test::kLeaf) {
        compiled_[position] = leaf(node);
      } else if (const Subtree* if_true = find(node.if_true); if_true == nullptr) {
        path.push_back(enter(node.if_true));
      } else if (const Subtree* if_false = find(node.if_false); if_false == nullptr) {
        path.push_back(enter(node.if_false));
      } else {
        compiled_[position] = branch(node, *if_true, *if_false);
      }
    }
    const Subtree& tree = *find(root);
    forest_.roots_.push_back({place(tree), tree.height});
    forest_.total_height_ += tree.height + 1;
  }

 private:
  struct Subtree {
    Step first;
    uint32_t height;  ///< 0 for a leaf.
  };

  const Subtree* find(size_t position) const {
    require(position < compiled_.size(), "a tree refers to a node that does not exist");
    const std::optional<Subtree>& subtree = compiled_[position];
    return subtree ? &*subtree : nullptr;
  }

  size_t enter(size_t position) {
    require(find(position) != nullptr || !begun_[position], "a tree has a cycle");
    begun_[position] = true;
    return position;
  }

  uint32_t place(Subtree subtree) {
    const size_t position = forest_.steps_.size();
    require(position < UINT32_MAX, "the trees have too many nodes");
    if (subtree.height == 0) {
      subtree.first.next = position;
    }
    forest_.steps_.push_back(subtree.first);
    return position;
  }

  Subtree leaf(const Trees::Node& node) {
    std::vector<Vote>& votes = forest_.votes_;
    const size_t first = votes.size();
    require(first < UINT32_MAX, "the trees have too many weights");
    for (const auto& [target, weight] : node.votes) {
      require(target >= 0 && target < trees_.targets,
              "a leaf votes for target {}, but there are {}", target, trees_.targets);
      if (weight != 0 || !is_sum(trees_.aggregate)) {
        votes.push_back({weight, static_cast<uint32_t>(target), false});
      }
    }
    if (votes.size() == first) {
      votes.push_back({is_sum(trees_.aggregate) ? 0 : kNan, 0, false});
    }
    votes.back().is_last = true;
    return {{std::bit_cast<double>(std::bit_cast<uint64_t>(kNan) | first), 0, 0}, 0};
  }

  /// `sign * feature >= threshold ? holds : fails`
  Subtree test(int64_t feature, int sign, double threshold, Subtree holds, Subtree fails) {
    const auto [column, is_new] =
        columns_.try_emplace(feature * 2 + (sign < 0 ? 1 : 0), forest_.columns_.size());
    if (is_new) {
      forest_.columns_.push_back({feature, static_cast<double>(sign)});
    }
    const uint32_t next = place(fails);
    place(holds);
    return {{threshold, column->second, next}, std::max(holds.height, fails.height) + 1};
  }

  /// A binary search among sorted values. NaN is not found.
  Subtree search(int64_t feature, std::span<const double> values, Subtree found, Subtree absent) {
    if (values.empty()) {
      return absent;
    }
    const size_t half = values.size() / 2;
    const Subtree upper = half == 0 ? test(feature, 1, just_above(values[0]), absent, found)
                                    : search(feature, values.subspan(half), found, absent);
    return test(feature, 1, values[half], upper,
                search(feature, values.first(half), found, absent));
  }

  /// `sign * feature >= threshold`, or `>`, with NaN going where the node says.
  Subtree compare(const Trees::Node& node, int sign, bool is_strict, Subtree yes, Subtree no) {
    if (std::isnan(node.threshold)) {
      return test(node.feature, 1, -kInfinity, no, node.nan_is_true ? yes : no);
    }
    if (node.nan_is_true) {
      sign = -sign;
      is_strict = !is_strict;
      std::swap(yes, no);
    }
    const double threshold = sign * node.threshold;
    return test(node.feature, sign, is_strict ? just_above(threshold) : threshold, yes, no);
  }

  Subtree branch(const Trees::Node& node, Subtree yes, Subtree no) {
    require(node.feature >= 0 && node.feature < INT32_MAX, "a tree reads feature {}", node.feature);
    forest_.least_features_ = std::max(forest_.least_features_, node.feature + 1);
    switch (node.test) {
      case Test::kAtMost: return compare(node, -1, false, yes, no);
      case Test::kBelow: return compare(node, -1, true, yes, no);
      case Test::kAtLeast: return compare(node, 1, false, yes, no);
      case Test::kAbove: return compare(node, 1, true, yes, no);
      default: break;
    }
    std::vector<double> values =
        node.test == Test::kMember ? node.members : std::vector{node.threshold};
    std::erase_if(values, [](double value) { return std::isnan(value); });
    std::ranges::sort(values);
    if (node.test == Test::kUnequal) {
      return search(node.feature, values, no, yes);
    }
    const Subtree numbers = search(node.feature, values, yes, no);
    return node.nan_is_true ? test(node.feature, 1, -kInfinity, numbers, yes) : numbers;
  }

  const Trees& trees_;
  Forest& forest_;
  std::vector<std::optional<Subtree>> compiled_;
  std::vector<bool> begun_;
  std::unordered_map<int64_t, uint32_t> columns_;
};

Forest::Forest(const Trees& trees) : targets_(trees.targets), aggregate_(trees.aggregate) {
  require(targets_ > 0 && targets_ <= INT32_MAX, "it cannot have {} targets", targets_);
  Compiler compiler(trees, *this);
  for (const size_t root : trees.roots) {
    compiler.add_tree(root);
  }
}

void Forest::gather_columns(const Tensor& input, int64_t first, int64_t rows,
                            double* columns) const {
  const int64_t features = input.shape().back();
  dispatch<kFloats | kIndices>(input.element(), [&]<typename T>() {
    for (int64_t row = first; row < first + rows; ++row) {
      const T* values = input.data<T>() + row * features;
      for (const Column& column : columns_) {
        *columns++ = column.sign * static_cast<double>(values[column.feature]);
      }
    }
  });
}

inline void Forest::count_votes(uint32_t leaf, double* scores) const {
  const Vote* vote =
      &votes_[static_cast<uint32_t>(std::bit_cast<uint64_t>(steps_[leaf].threshold))];
  do {
    double& score = scores[vote->target];
    if (is_sum(aggregate_)) [[likely]] {
      score += vote->weight;
    } else if (aggregate_ == Aggregate::kMin) {
      score = std::fmin(score, vote->weight);
    } else {
      score = std::fmax(score, vote->weight);
    }
  } while (!vote++->is_last);
}

// Walks are taken in the order of trees and then rows. So they share a tree if there are many rows
// and a row if there is one, and each row's votes are counted in the same order either way.
void Forest::score_block(const double* columns, int64_t rows, double* scores) const {
  const Step* steps = steps_.data();
  const size_t width = columns_.size();
  const Root* root = roots_.data();
  int64_t row = 0;
  for (int64_t left = rows * std::ssize(roots_); left > 0; left -= kWalks) {
    std::array<uint32_t, kWalks> places;
    std::array<const double*, kWalks> values;
    std::array<double*, kWalks> totals;
    uint32_t height = 0;
#pragma GCC unroll 8
    for (int walk = 0; walk < kWalks; ++walk) {
      places[walk] = root->step;
      values[walk] = columns + row * width;
      totals[walk] = scores + row * targets_;
      height = std::max(height, root->height);
      // Spare walks at the end repeat the last one.
      if (walk + 1 < left && ++row == rows) {
        row = 0;
        ++root;
      }
    }
    for (uint32_t moved = 1; height > 0 && moved != 0; --height) {
      moved = 0;
#pragma GCC unroll 8
      for (int walk = 0; walk < kWalks; ++walk) {
        const Step& step = steps[places[walk]];
        moved |= step.next ^ places[walk];
        places[walk] =
            step.next + static_cast<uint32_t>(values[walk][step.column] >= step.threshold);
      }
    }
#pragma GCC unroll 8
    for (int walk = 0; walk < kWalks; ++walk) {
      if (walk < left) {
        count_votes(places[walk], totals[walk]);
      }
    }
  }
}

void Forest::score(const Tensor& input, Team& team,
                   FunctionRef<void(int64_t, std::span<double>)> visit) const {
  const int64_t rows = input.rank() == 1 ? 1 : input.shape()[0];
  const int64_t row_values = std::ssize(columns_) + targets_;
  const int64_t block_rows = std::clamp<int64_t>(kBlockValues / row_values, 1, kMostBlockRows);
  const double divisor = aggregate_ == Aggregate::kAverage ? std::max<size_t>(roots_.size(), 1) : 1;
  team.for_range(rows, total_height_ * 4 + row_values, [&](int64_t begin, int64_t end) {
    SmallVector<double, 256> scratch(std::min(block_rows, end - begin) * row_values);
    for (int64_t first = begin; first < end; first += block_rows) {
      const int64_t count = std::min(block_rows, end - first);
      const std::span<double> scores(scratch.data(), count * targets_);
      double* columns = scratch.data() + scores.size();
      // An extreme starts as NaN, which the first vote replaces. With no vote it ends as zero.
      std::ranges::fill(scores, is_sum(aggregate_) ? 0 : kNan);
      gather_columns(input, first, count, columns);
      score_block(columns, count, scores.data());
      if (aggregate_ != Aggregate::kSum) {
        for (double& score : scores) {
          score = std::isnan(score) && !is_sum(aggregate_) ? 0 : score / divisor;
        }
      }
      for (int64_t row = 0; row < count; ++row) {
        visit(first + row, scores.subspan(row * targets_, targets_));
      }
    }
  });
}

}  // namespace ferrule::ml
