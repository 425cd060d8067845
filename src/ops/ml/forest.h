#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "base/team.h"
#include "graph/tensor.h"

namespace ferrule::ml {

/// Decision trees as any of the operators describes them. Trees may share nodes.
struct Trees {
  /// Numbered as in TreeEnsemble.
  enum class Test { kAtMost, kBelow, kAtLeast, kAbove, kEqual, kUnequal, kMember, kLeaf };
  enum class Aggregate { kAverage, kSum, kMin, kMax };

  struct Node {
    Test test = Test::kLeaf;
    bool nan_is_true = false;
    int64_t feature = 0;
    double threshold = 0;
    /// Positions in `nodes`.
    size_t if_true = 0;
    size_t if_false = 0;
    /// For `kMember`.
    std::vector<double> members;
    /// For a leaf: targets and their weights.
    std::vector<std::pair<int64_t, double>> votes;
  };

  std::vector<Node> nodes;
  std::vector<size_t> roots;
  int64_t targets = 1;
  Aggregate aggregate = Aggregate::kSum;
};

/// Trees compiled for speed. A walk down a tree is slow because each step waits for a load and then
/// mispredicts a branch. So every test is made into the one form `column >= threshold`, whose
/// result is added to an index, and several walks proceed in step, hiding each other's loads.
class Forest {
 public:
  /// Throws if a position or a target is out of range, or if there is a cycle.
  explicit Forest(const Trees& trees);

  int64_t targets() const { return targets_; }

  /// How many features a row must have at least.
  int64_t least_features() const { return least_features_; }

  /// Calls `visit`, in parallel, with the scores of each row of a matrix or of a single row.
  void score(const Tensor& input, Team& team,
             FunctionRef<void(int64_t row, std::span<double> scores)> visit) const;

 private:
  class Compiler;

  /// A feature that the trees read, or its negative. NaN fails every test, so the negative gives
  /// the tests that send small values one way, and large ones and NaN the other.
  struct Column {
    int64_t feature;
    double sign;
  };

  /// The next step is `next`, or the one after it if the test holds. A leaf is its own next step,
  /// and its threshold is a NaN whose low bits are the position of its first vote.
  struct Step {
    double threshold;
    uint32_t column;
    uint32_t next;
  };

  struct Root {
    uint32_t step;
    uint32_t height;
  };

  struct Vote {
    double weight;
    uint32_t target;
    bool is_last;
  };

  void gather_columns(const Tensor& input, int64_t first, int64_t rows, double* columns) const;
  void score_block(const double* columns, int64_t rows, double* scores) const;
  void count_votes(uint32_t leaf, double* scores) const;

  int64_t targets_;
  Trees::Aggregate aggregate_;
  int64_t least_features_ = 0;
  int64_t total_height_ = 0;
  std::vector<Column> columns_;
  std::vector<Step> steps_;
  std::vector<Root> roots_;
  std::vector<Vote> votes_;
};

}  // namespace ferrule::ml
