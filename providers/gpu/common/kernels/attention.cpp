// ferrule.Attention, with a running softmax, so that the scores are never stored.
//
// A group takes a few queries of one head, and goes through their keys 64 at a time. Each thread
// first scores one key against all the queries, and then adds all the keys' values to its own
// columns of the results. So a key or a value is loaded once for all the group's queries.

#include <array>

#include "kernels/movement.h"
#include "kernels/table.h"
#include "language/control.h"
#include "language/functions.h"
#include "support/integers.h"

namespace ferrule::gpu {
namespace {

constexpr int kKeys = 64;  // And threads.

/// With the largest head, this many queries take 8 kB of WebGPU's 16 kB of shared memory.
constexpr int kManyQueries = 8;
constexpr int64_t kLargestHead = 256;

/// Adding a number this low to any ordinary score gives the number itself.
constexpr double kAbsorbsAnyScore = -1e30;

enum class Causal { kNone, kFromStart, kFromEnd, kFromLength };

Operand heads_first(const Node& node, size_t position, std::string_view flag) {
  Operand operand = float_input(node, position);
  node.planner().settle(operand);
  return node.attributes().flag(flag) ? transposed(node.planner(), operand, {0, 2, 1, 3}) : operand;
}

/// All operands are seen as [batch, heads, rows, size].
struct Attention {
  explicit Attention(const Node& node)
      : query(heads_first(node, 0, "query_rows_first")),
        key(heads_first(node, 1, "key_rows_first")),
        value(heads_first(node, 2, "value_rows_first")),
        mask(node.optional_input(3)),
        lengths(node.optional_input(4)),
        shape(node.shape()),
        is_rows_first(node.attributes().flag("output_rows_first")),
        scores{shape[0], shape[is_rows_first ? 2 : 1], shape[is_rows_first ? 1 : 2],
               value.shape()[2]},
        head_size(fixed_size(key.shape()[3], "the size of a head")),
        value_size(fixed_size(value.shape()[3], "the size of a head")),
        scale(node.attributes().real("scale", 1)),
        softcap(node.attributes().real("softcap", 0)),
        causal(node.attributes().choice<Causal>("causal", {"none", "start", "end", "length"})),
        window(std::min<int64_t>(node.attributes().integer("window"), INT32_MAX)),
        zeroes_masked_rows(node.attributes().flag("zero_masked_rows")),
        zeroes_nan_rows(node.attributes().flag("zero_nan_rows")),
        mask_replaces(node.attributes().flag("mask_replaces")) {
    node.attributes().ignore({"grouped"});  // Heads that broadcast are one group.
    decline_unless(head_size > 0 && std::max(head_size, value_size) <= kLargestHead,
                   "it takes heads of 1 to 256 elements");
  }

  Operand query;
  Operand key;
  Operand value;
  std::optional<Operand> mask;
  std::optional<Operand> lengths;
  Shape shape;
  bool is_rows_first;
  Shape scores;  // [batch, heads, queries, keys]
  int64_t head_size;
  int64_t value_size;
  float scale;
  float softcap;
  Causal causal;
  int64_t window;
  bool zeroes_masked_rows;
  bool zeroes_nan_rows;
  bool mask_replaces;
};

/// The work of one group.
class AttentionGroup {
 public:
  AttentionGroup(const Attention& attention, int queries, const Coordinates& group)
      : attention_(attention),
        queries_(queries),
        columns_(static_cast<int>(ceil_div(attention.value_size, kKeys))),
        batch_(group[0]),
        head_(group[1]),
        first_query_(group[2] * queries),
        length_(valid_keys()),
        query_tile_(Type::kF32, queries * attention.head_size),
        weights_(Type::kF32, queries * kKeys),
        largest_(Type::kF32, queries),
        shrinks_(Type::kF32, queries),
        totals_(zeroed_variables(queries)),
        sums_(zeroed_variables(queries * columns_)) {}

  void run(const Sink& sink) {
    load_queries();
    const Expr end = keys_seen_by(query_at(queries_ - 1)).end;
    loop(keys_seen_by(first_query_).begin, end, kKeys, [&](Expr first_key) {
      score(first_key + thread_, end);
      barrier();
      raise_largest();
      barrier();
      for (int query = 0; query < queries_; ++query) {
        const Expr place = query * kKeys + thread_;
        weights_.set(place, weight_of(weights_[place], largest_[query]));
      }
      barrier();
      mix(first_key, min(end - first_key, kKeys));
      barrier();
    });
    write(sink);
  }

 private:
  struct Keys {
    Expr begin;
    Expr end;
  };

  /// The last group repeats the last query.
  Expr query_at(Expr offset) const {
    return min(first_query_ + offset, Expr(attention_.scores[2]) - 1);
  }

  Expr load(const Operand& operand, Expr row, Expr column) const {
    const Shape& sizes = operand.shape();
    return operand.at(Coordinates{min(batch_, Expr(sizes[0]) - 1),
                                  head_ / (attention_.scores[1] / sizes[1]),
                                  min(row, Expr(sizes[2]) - 1), column});
  }

  Expr valid_keys() const {
    const Expr keys = attention_.scores[3];
    if (!attention_.lengths) {
      return keys;
    }
    const Expr given = attention_.lengths->at_flat(batch_);
    return convert(Type::kI32, clipped(given, 0, convert(Type::kI64, keys)));
  }

  Keys keys_seen_by(Expr query) const {
    if (attention_.causal == Causal::kNone) {
      return {0, length_};
    }
    const Expr last = attention_.causal == Causal::kFromLength ? length_ : attention_.scores[3];
    const Expr after =
        query + 1 + (attention_.causal == Causal::kFromStart ? 0 : last - attention_.scores[2]);
    const Expr end = clipped(after, 0, length_);
    return {attention_.window > 0 ? min(max(max(after, 0) - Size(attention_.window), 0), end) : 0,
            end};
  }

  void load_queries() const {
    const int64_t size = attention_.head_size;
    loop(thread_, queries_ * size, kKeys, [&](Expr item) {
      query_tile_.set(item, load(attention_.query, query_at(item / size), item % size));
    });
    when(thread_ < queries_, [&] { largest_.set(thread_, -kInfinity); });
    barrier();
  }

  Expr finished_score(Expr product, Expr query, Expr key) const {
    Expr score = product * Expr::uniform(attention_.scale);
    if (attention_.softcap > 0) {
      const Expr cap = Expr::uniform(attention_.softcap);
      score = cap * tanh(score / cap);
    }
    if (!attention_.mask) {
      return score;
    }
    const Index index(attention_.scores, Coordinates{batch_, head_, query, key});
    const Expr added = attention_.mask->broadcast_at(attention_.scores, index);
    return attention_.mask_replaces ? choose(added <= kAbsorbsAnyScore, added, score + added)
                                    : score + added;
  }

  void score(Expr key, Expr end) const {
    std::vector<Variable> products = zeroed_variables(queries_);
    loop(choose(key < end, attention_.head_size, 0), [&](Expr column) {
      const Expr element = load(attention_.key, key, column);
      for (int query = 0; query < queries_; ++query) {
        products[query] += query_tile_[query * attention_.head_size + column] * element;
      }
    });
    for (int query = 0; query < queries_; ++query) {
      const Keys seen = keys_seen_by(query_at(query));
      const auto visible = [&] { return finished_score(products[query], query_at(query), key); };
      weights_.set(query * kKeys + thread_,
                   when(key >= seen.begin && key < seen.end, visible, -kInfinity));
    }
  }

  /// exp(score - largest), which is 0 for a masked score even if all are.
  static Expr weight_of(Expr score, Expr largest) {
    return choose(is_infinite(score) && score < 0, 0.0, exp(score - largest));
  }

  /// A thread for each query finds its largest score so far, and how much earlier sums shrink.
  void raise_largest() const {
    when(thread_ < queries_, [&] {
      const Expr before = largest_[thread_];
      Variable largest(before);
      loop(kKeys, [&](Expr key) { largest = maximum(largest, weights_[thread_ * kKeys + key]); });
      largest_.set(thread_, largest);
      shrinks_.set(thread_, weight_of(before, largest));
    });
  }

  void mix(Expr first_key, Expr keys) {
    for (int query = 0; query < queries_; ++query) {
      const Expr shrink = shrinks_[query];
      totals_[query] = totals_[query] * shrink;
      for (int part = 0; part < columns_; ++part) {
        sums_[query * columns_ + part] = sums_[query * columns_ + part] * shrink;
      }
    }
    loop(keys, [&](Expr key) {
      std::vector<Expr> values;
      for (int part = 0; part < columns_; ++part) {
        const Expr column = min(thread_ + part * kKeys, attention_.value_size - 1);
        values.push_back(load(attention_.value, first_key + key, column));
      }
      for (int query = 0; query < queries_; ++query) {
        const Expr weight = weights_[query * kKeys + key];
        totals_[query] += weight;
        for (int part = 0; part < columns_; ++part) {
          sums_[query * columns_ + part] += weight * values[part];
        }
      }
    });
  }

  void write(const Sink& sink) const {
    // As for the tiles of a product, picking each sum out leaves one copy of the epilogue.
    loop(queries_ * columns_, [&](Expr which) {
      Expr mean = 0.0;
      for (int index = 0; index < queries_ * columns_; ++index) {
        mean = choose(which == index, sums_[index] / totals_[index / columns_], mean);
      }
      const Expr query = first_query_ + which / columns_;
      const Expr column = thread_ + which % columns_ * kKeys;
      const Expr largest = largest_[which / columns_];
      const Keys seen = keys_seen_by(query);
      const Expr is_undefined = is_nan(largest) || is_infinite(largest);
      const Expr is_masked = is_infinite(largest) && largest < 0;
      const Expr is_zero = seen.begin >= seen.end ||
                           (is_masked && Expr::boolean(attention_.zeroes_masked_rows)) ||
                           (is_undefined && Expr::boolean(attention_.zeroes_nan_rows));
      when(query < attention_.scores[2] && column < attention_.value_size, [&] {
        const Coordinates place = attention_.is_rows_first
                                      ? Coordinates{batch_, query, head_, column}
                                      : Coordinates{batch_, head_, query, column};
        sink.write({attention_.shape, place},
                   choose(is_zero, 0.0, choose(is_undefined, kNan, mean)));
      });
    });
  }

  const Attention& attention_;
  int queries_;
  int columns_;  // Of the result, for each thread.
  Expr thread_ = thread_index();
  Expr batch_;
  Expr head_;
  Expr first_query_;
  Expr length_;
  SharedArray query_tile_;
  SharedArray weights_;  // [queries, keys]. At first they are the scores.
  SharedArray largest_;
  SharedArray shrinks_;
  std::vector<Variable> totals_;  // Of the weights. Each thread keeps them all.
  std::vector<Variable> sums_;
};

void attend(Planner& planner, const Attention& attention, int queries, const Size& is_wanted,
            const Sink& sink) {
  const Shape& scores = attention.scores;
  const Shape groups = {scores[0], scores[1], groups_of(scores[2], queries)};
  planner.launch(
      kKeys, is_wanted * count_of(groups) * std::min<int64_t>(attention.value_size, 1), [&] {
        AttentionGroup(attention, queries, Index(groups, group_index()).coordinates).run(sink);
      });
}

void lower_attention(const Node& node) {
  Planner& planner = node.planner();
  const Attention attention(node);
  const auto producer = [=, &planner](const Sink& sink) {
    const Size is_decoding = is_at_most(attention.scores[2], 2);
    attend(planner, attention, 1, is_decoding, sink);
    attend(planner, attention, kManyQueries, 1 - is_decoding, sink);
  };
  node.set_output(planner.produce(
      node.element(), attention.shape,
      given({attention.query, attention.key, attention.value, attention.mask, attention.lengths}),
      producer));
}

}  // namespace

OperatorTable attention_operators() {
  static constexpr auto kTable =
      std::to_array<OperatorRow>({{"ferrule.Attention", lower_attention}});
  return kTable;
}

}  // namespace ferrule::gpu
