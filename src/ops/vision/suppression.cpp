// Non-maximum suppression: of boxes that overlap, only the one with the best score is kept.

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <optional>
#include <vector>

#include "ops/operator.h"

namespace ferrule {
namespace {

/// A box along one axis.
struct Interval {
  float low;
  float high;

  float length() const { return high - low; }
  float overlap(Interval other) const {
    return std::min(high, other.high) - std::max(low, other.low);
  }
};

struct Box {
  Interval first;
  Interval second;

  float area() const { return first.length() * second.length(); }

  /// Whether the intersection is more than `share` of the union.
  bool overlaps(const Box& other, float share) const {
    const float across = first.overlap(other.first);
    const float down = second.overlap(other.second);
    const float both = across * down;
    return across > 0 && down > 0 && both / (area() + other.area() - both) > share;
  }
};

struct Candidate {
  float score;
  int64_t index;

  /// Of equal scores, the first box is the better.
  bool operator<(const Candidate& other) const {
    return score != other.score ? score < other.score : index > other.index;
  }
};

struct Limits {
  int64_t most_boxes;
  float most_overlap;
  std::optional<float> score_to_beat;
};

class NonMaxSuppression final : public Operator {
 public:
  explicit NonMaxSuppression(const Attributes& attributes)
      : centred_(attributes.flag("center_point_box")) {}

  void infer(InferContext& node) const override {
    node.output(0) = {ElementType::kInt64, Dims{Dim::unknown(), 3}};
    node.require_element(1, kFloat32Only);
    const Dims& boxes = node.shape(0, 3);
    const Dims& scores = node.shape(1, 3);
    require(compatible(boxes, Dims{scores[0], scores[2], 4}),
            "boxes of shape {} do not fit scores of shape {}", boxes, scores);
  }

  void run(RunContext& node) const override {
    const Limits limits = read_limits(node);
    const Tensor& scores = node.input(1);
    const int64_t classes = scores.shape()[1];
    const int64_t count = scores.shape()[2];
    std::vector<std::vector<int64_t>> kept(count > 0 ? scores.size() / count : 0);
    node.team().for_range(std::ssize(kept), 8 * count, [&](int64_t begin, int64_t end) {
      for (int64_t list = begin; list < end; ++list) {
        kept[list] = select(node.input(0).data<float>() + list / classes * count * 4,
                            candidates(scores.data<float>() + list * count, count, limits), limits,
                            node.team());
      }
    });
    std::vector<int64_t> rows;
    for (int64_t list = 0; list < std::ssize(kept); ++list) {
      for (const int64_t box : kept[list]) {
        rows.insert(rows.end(), {list / classes, list % classes, box});
      }
    }
    node.set_output(0, Tensor::of<int64_t>(rows, {std::ssize(rows) / 3, 3}));
  }

 private:
  static Limits read_limits(const RunContext& node) {
    const auto given = [&](size_t index) {
      return node.has_input(index) && node.input(index).size() > 0;
    };
    Limits limits = {given(2) ? node.input(2).integer() : 0,
                     given(3) ? static_cast<float>(node.input(3).number()) : 0};
    require(limits.most_overlap >= 0 && limits.most_overlap <= 1,
            "the threshold of overlap is {}, but should be from 0 to 1", limits.most_overlap);
    if (given(4)) {
      limits.score_to_beat = static_cast<float>(node.input(4).number());
    }
    return limits;
  }

  /// A heap, since often only the best few are looked at. NaN is the worst score.
  static std::vector<Candidate> candidates(const float* scores, int64_t count,
                                           const Limits& limits) {
    std::vector<Candidate> heap;
    for (int64_t index = 0; index < count; ++index) {
      const float score = scores[index];
      if (!limits.score_to_beat || score > *limits.score_to_beat) {
        heap.push_back(
            {std::isnan(score) ? -std::numeric_limits<float>::infinity() : score, index});
      }
    }
    std::make_heap(heap.begin(), heap.end());
    return heap;
  }

  Box read_box(const float* values) const {
    const auto interval = [&](float a, float b) {
      return centred_ ? Interval{a - b / 2, a + b / 2} : Interval{std::min(a, b), std::max(a, b)};
    };
    return {interval(values[0], values[2]), interval(values[1], values[3])};
  }

  std::vector<int64_t> select(const float* boxes, std::vector<Candidate> heap, const Limits& limits,
                              const Team& team) const {
    std::vector<int64_t> indices;
    std::vector<Box> kept;
    for (; !heap.empty() && std::ssize(kept) < limits.most_boxes; heap.pop_back()) {
      team.check_cancelled();
      std::pop_heap(heap.begin(), heap.end());
      const Box box = read_box(boxes + heap.back().index * 4);
      const auto hides = [&](const Box& better) {
        return better.overlaps(box, limits.most_overlap);
      };
      if (std::none_of(kept.begin(), kept.end(), hides)) {
        kept.push_back(box);
        indices.push_back(heap.back().index);
      }
    }
    return indices;
  }

  bool centred_;
};

}  // namespace

OperatorTable suppression_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "NonMaxSuppression",
       .create = make<NonMaxSuppression>,
       .inputs = {2, 5},
       .elements = kFloat32Only,
       .traits = kDynamic},
  });
  return kTable;
}

}  // namespace ferrule
