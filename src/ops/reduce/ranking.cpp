// Operators that find the largest or smallest elements along an axis.

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "base/cancellation.h"
#include "ops/builder.h"
#include "ops/operator.h"
#include "ops/reduce/best.h"
#include "ops/reduce/strips.h"

namespace ferrule {
namespace {

template <Extreme kExtreme>
class ArgExtreme final : public Operator {
 public:
  explicit ArgExtreme(const Attributes& attributes)
      : axis_(attributes.integer("axis", 0)),
        keep_dims_(attributes.flag("keepdims", true)),
        last_(attributes.flag("select_last_index")) {}

  void infer(InferContext& node) const override {
    node.output(0).element = ElementType::kInt64;
    Dims shape = node.shape(0);
    const size_t axis = resolve_axis(axis_, shape.size());
    const bool nothing_to_choose = shape[axis] == 0;
    shape[axis] = 1;
    require(!nothing_to_choose || compatible(product(shape), 0), "axis {} of shape {} is empty",
            axis_, node.shape(0));
    if (!keep_dims_) {
      shape.erase(shape.begin() + axis);
    }
    node.output(0).shape = std::move(shape);
  }

  void run(RunContext& node) const override {
    const Tensor& input = node.input(0);
    auto* output = node.output(0).data<int64_t>();
    for_each_strip(node.team(), input.shape(), axis_, 2, [&](const Strip& strip) {
      dispatch<kNumbers>(input.element(), [&]<typename T>() {
        const auto best =
            best_positions<kExtreme>(last_ ? strip.reversed() : strip, input.raw<T>());
        for (int64_t line = 0; line < strip.width; ++line) {
          output[strip.first_line + line] = last_ ? strip.length - 1 - best[line] : best[line];
        }
      });
    });
  }

 private:
  int64_t axis_;
  bool keep_dims_;
  bool last_;
};

/// An integer that sorts as the value does. The zeros are equal, and NaN is above infinity.
template <typename T>
uint64_t sort_key(T value) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if constexpr (std::is_floating_point_v<T>) {
    const auto bits = std::bit_cast<uint64_t>(value + 0.0);
    const uint64_t flipped = bits ^ (kSign | (0 - (bits >> 63)));
    return is_nan(value) ? UINT64_MAX : flipped;
  } else {
    return static_cast<uint64_t>(value) ^ (std::is_signed_v<T> ? kSign : 0);
  }
}

/// Keeps the `count` highest keys of a line in linear time: entries pile up, and whenever the pile
/// is full its worse part is dropped, which raises the bar for later ones.
class Leaders {
 public:
  struct Entry {
    uint64_t key;
    int64_t position;
  };

  /// Growing a large pile would copy it, with no chance to cancel.
  explicit Leaders(size_t count) : count_(count) { pile_.reserve(2 * count + kLeastSlack); }

  void clear() {
    pile_.clear();
    has_bar_ = false;
  }

  /// Positions must come in ascending order.
  void offer(uint64_t key, int64_t position) {
    if (key > bar_ || !has_bar_) {
      admit({key, position});
    }
  }

  /// The position of an element that later ones must beat, or -1.
  int64_t bar_position() const { return has_bar_ ? pile_[count_ - 1].position : -1; }

  std::span<const Entry> ranked() {
    if (!stays_ranked()) {
      prune();
      std::sort(pile_.begin(), pile_.end(), RanksFirst{checkpoints_});
    }
    return pile_;
  }

 private:
  static constexpr size_t kLeastSlack = 32;
  static constexpr size_t kMostRanked = 24;

  struct RanksFirst {
    Checkpoints& checkpoints;

    bool operator()(const Entry& one, const Entry& other) const {
      checkpoints.pass();
      return one.key > other.key || (one.key == other.key && one.position < other.position);
    }
  };

  /// So few are kept in order, which makes the bar as high as it can be.
  bool stays_ranked() const { return count_ <= kMostRanked; }

  void insert(Entry entry) {
    if (pile_.size() < count_) {
      pile_.emplace_back();
    }
    size_t place = pile_.size() - 1;
    for (; place > 0 && pile_[place - 1].key < entry.key; --place) {
      pile_[place] = pile_[place - 1];
    }
    pile_[place] = entry;
    bar_ = pile_.back().key;
    has_bar_ = pile_.size() == count_;
  }

  void admit(Entry entry) {
    if (stays_ranked()) {
      return insert(entry);
    }
    pile_.push_back(entry);
    if (pile_.size() == 2 * count_ + kLeastSlack) {
      prune();
    }
  }

  void prune() {
    std::nth_element(pile_.begin(), pile_.begin() + count_ - 1, pile_.end(),
                     RanksFirst{checkpoints_});
    pile_.resize(count_);
    bar_ = pile_.back().key;
    has_bar_ = true;
  }

  size_t count_;
  std::vector<Entry> pile_;
  uint64_t bar_ = 0;
  bool has_bar_ = false;
  Checkpoints checkpoints_;
};

constexpr int64_t kRankingRun = 32;

/// False only if none of a run of elements ranks ahead of `bar`. It vectorises.
template <bool kLargest, typename T>
bool may_beat(const T* run, T bar) {
  int behind = 0;
  for (int64_t index = 0; index < kRankingRun; ++index) {
    behind += kLargest ? run[index] <= bar : run[index] >= bar;
  }
  return behind < kRankingRun;
}

class TopK final : public Operator {
 public:
  explicit TopK(const Attributes& attributes)
      : axis_(attributes.integer("axis", -1)), largest_(attributes.flag("largest", true)) {
    attributes.ignore({"sorted"});  // Sorted is one of the orders that 0 allows.
  }

  void infer(InferContext& node) const override {
    node.output(1).element = ElementType::kInt64;
    Dims shape = node.shape(0);
    Dim& length = shape[resolve_axis(axis_, shape.size())];
    const Dims k = node.fact(1).integers() ? node.integers(1) : unknown_dims(1);
    node.require_element(1, kIndices);
    require(k.size() == 1 && compatible(product(node.shape(1)), 1),
            "k should be one number, but has shape {}", node.shape(1));
    const bool too_many = k[0].is_known() && length.is_known() && k[0].value() > length.value();
    require(!too_many && (!k[0].is_known() || k[0].value() >= 0),
            "cannot take {} elements along axis {} of shape {}", k[0], axis_, node.shape(0));
    length = k[0];
    node.output(0).shape = shape;
    node.output(1).shape = std::move(shape);
  }

  void run(RunContext& node) const override {
    const Tensor& input = node.input(0);
    const AxisSplit split = split_at(input.shape(), resolve_axis(axis_, input.rank()));
    const int64_t k = node.input(1).integer();
    const int64_t cost = 4 * split.length + 32 * k;
    node.team().for_range(split.outer * split.inner, cost, [&](int64_t begin, int64_t end) {
      Leaders leaders(k);
      for (int64_t line = begin; line < end; ++line) {
        const int64_t outer = line / split.inner * split.inner;
        dispatch<kNumbers>(input.element(), [&]<typename T>() {
          const T* x = input.raw<T>() + outer * split.length + (line - outer);
          rank_line(node, leaders, x, split, outer * k + (line - outer));
        });
      }
    });
  }

 private:
  template <typename T>
  void rank_line(RunContext& node, Leaders& leaders, const T* x, AxisSplit split,
                 int64_t at) const {
    const uint64_t flip = largest_ ? 0 : UINT64_MAX;
    leaders.clear();
    Checkpoints checkpoints;
    for (int64_t first = 0; first < split.length; first += kRankingRun) {
      checkpoints.pass(kRankingRun);
      const int64_t end = std::min(first + kRankingRun, split.length);
      const int64_t bar = leaders.bar_position();
      if (split.inner == 1 && bar >= 0 && end - first == kRankingRun &&
          !(largest_ ? may_beat<true>(x + first, x[bar]) : may_beat<false>(x + first, x[bar]))) {
        continue;
      }
      for (int64_t position = first; position < end; ++position) {
        leaders.offer(sort_key(x[position * split.inner]) ^ flip, position);
      }
    }
    T* values = node.has_output(0) ? node.output(0).raw<T>() : nullptr;
    int64_t* positions = node.has_output(1) ? node.output(1).raw<int64_t>() : nullptr;
    for (const Leaders::Entry& entry : leaders.ranked()) {
      checkpoints.pass();
      if (values != nullptr) {
        values[at] = x[entry.position * split.inner];
      }
      if (positions != nullptr) {
        positions[at] = entry.position;
      }
      at += split.inner;
    }
  }

  int64_t axis_;
  bool largest_;
};

Values lower_top_k(Builder& builder, const Node& node) {
  if (node.opset >= 10) {
    return {};
  }
  Value* k = builder.integers({node.attributes.integer("k")});
  return builder.add("TopK", {node.input(0), k}, {{"axis", node.attributes.integer("axis", -1)}},
                     2);
}

}  // namespace

OperatorTable ranking_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "ArgMax", .create = make<ArgExtreme<Extreme::kLargest>>, .elements = kNumbers},
      {.name = "ArgMin", .create = make<ArgExtreme<Extreme::kSmallest>>, .elements = kNumbers},
      {.name = "TopK",
       .create = make<TopK>,
       .lower = lower_top_k,
       .inputs = {1, 2},
       .most_outputs = 2,
       .elements = kNumbers,
       .sizes_from = {1}},
  });
  return kTable;
}

}  // namespace ferrule
