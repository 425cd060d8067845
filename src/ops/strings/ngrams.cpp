// TfIdfVectorizer: counts the n-grams of a vocabulary in rows of words or of integers.

#include <algorithm>
#include <array>
#include <string>
#include <unordered_map>
#include <vector>

#include "ops/movement/arguments.h"
#include "ops/operator.h"

namespace ferrule {
namespace {

constexpr int64_t kNone = -1;

/// The n-grams as a tree, in which a node stands for the tokens on the path to it.
class GramTree {
 public:
  static constexpr int64_t kRoot = 0;

  void add(std::span<const int64_t> tokens, int64_t number) {
    int64_t node = kRoot;
    for (const int64_t token : tokens) {
      node = children_.try_emplace({node, token}, std::ssize(numbers_)).first->second;
      numbers_.resize(children_.size() + 1, kNone);
    }
    require(numbers_[node] == kNone, "the pool holds one {}-gram twice", tokens.size());
    numbers_[node] = number;
  }

  /// These give `kNone` if no n-gram goes on with the token, or ends at the node.
  int64_t child(int64_t node, int64_t token) const {
    const auto match = children_.find({node, token});
    return match != children_.end() ? match->second : kNone;
  }
  int64_t number(int64_t node) const { return numbers_[node]; }

 private:
  using Edge = std::array<int64_t, 2>;

  struct EdgeHash {
    size_t operator()(const Edge& edge) const {
      return static_cast<size_t>(edge[0]) * 0x9E3779B97F4A7C15 + static_cast<size_t>(edge[1]);
    }
  };

  std::unordered_map<Edge, int64_t, EdgeHash> children_;
  std::vector<int64_t> numbers_ = {kNone};
};

class TfIdfVectorizer final : public Operator {
 public:
  explicit TfIdfVectorizer(const Attributes& attributes)
      : mode_(attributes.choice<Mode>("mode", {"TF", "IDF", "TFIDF"})),
        shortest_(attributes.integer("min_gram_length")),
        longest_(attributes.integer("max_gram_length")),
        most_skipped_(attributes.integer("max_skip_count")) {
    require(shortest_ >= 1 && longest_ >= shortest_ && most_skipped_ >= 0,
            "cannot count n-grams of {} to {} tokens with {} skipped", shortest_, longest_,
            most_skipped_);
    read_columns(attributes.integers("ngram_indexes"), attributes.reals("weights"));
    add_grams(read_pool(attributes), attributes.integers("ngram_counts"));
  }

  void infer(InferContext& node) const override {
    node.output(0).element = ElementType::kFloat32;
    node.require_element(0, words_.empty() ? kIndices : kStrings);
    Dims shape = node.shape(0);
    require(shape.size() == 1 || shape.size() == 2, "needs shape [C] or [N,C], got {}", shape);
    shape.back() = width_;
    node.output(0).shape = std::move(shape);
  }

  void run(RunContext& node) const override {
    constexpr int64_t kCostOfToken = 50;
    const Tensor& input = node.input(0);
    const int64_t length = input.dimension(-1);
    const int64_t cost = width_ + kCostOfToken * length;
    node.team().for_range(node.output(0).size() / width_, cost, [&](int64_t begin, int64_t end) {
      std::vector<int64_t> tokens(length);
      for (int64_t row = begin; row < end; ++row) {
        for (int64_t position = 0; position < length; ++position) {
          tokens[position] = token_at(input, row * length + position);
        }
        const std::span<float> output =
            node.output(0).elements<float>().subspan(row * width_, width_);
        count(node.team(), tokens, output);
      }
    });
  }

 private:
  enum class Mode { kCounts, kWeights, kWeightedCounts };

  /// Where in the output an n-gram counts, and how much.
  struct Score {
    int64_t column;
    float weight;
  };

  /// The pool's tokens. Words are numbered as they are first seen.
  std::vector<int64_t> read_pool(const Attributes& attributes) {
    const std::span<const int64_t> integers = attributes.integers("pool_int64s");
    const std::span<const std::string> words = attributes.strings("pool_strings");
    require(integers.empty() != words.empty(), "needs either pool_int64s or pool_strings");
    std::vector<int64_t> pool(integers.begin(), integers.end());
    for (const std::string& word : words) {
      pool.push_back(words_.try_emplace(word, std::ssize(words_)).first->second);
    }
    return pool;
  }

  void read_columns(std::span<const int64_t> columns, std::span<const float> weights) {
    require(weights.empty() || weights.size() == columns.size(), "expected {} weights, got {}",
            columns.size(), weights.size());
    const bool is_weighted = mode_ != Mode::kCounts && !weights.empty();
    for (const int64_t column : columns) {
      require(column >= 0 && column < INT32_MAX, "ngram_indexes holds {}", column);
      width_ = std::max(width_, column + 1);
      scores_.push_back({column, is_weighted ? weights[scores_.size()] : 1});
    }
  }

  /// `starts` tells where in the pool the 1-grams begin, then the 2-grams, and so on.
  void add_grams(std::span<const int64_t> pool, std::span<const int64_t> starts) {
    int64_t gram = 0;
    for (int64_t size = 1; size <= std::ssize(starts); ++size) {
      const int64_t begin = starts[size - 1];
      const int64_t end = size < std::ssize(starts) ? starts[size] : std::ssize(pool);
      require(begin >= 0 && begin <= end && end <= std::ssize(pool) && (end - begin) % size == 0,
              "ngram_counts {} do not fit a pool of {}", starts, pool.size());
      for (int64_t first = begin; first < end; first += size) {
        require(gram < std::ssize(scores_),
                "the pool has more n-grams than the {} of ngram_indexes", scores_.size());
        grams_.add(pool.subspan(first, size), gram++);
      }
    }
  }

  int64_t token_at(const Tensor& input, int64_t position) const {
    if (words_.empty()) {
      return Indices(input)[position];
    }
    const auto match = words_.find(std::string(input.data<StringElement>()[position].view()));
    return match != words_.end() ? match->second : kNone;
  }

  void count(const Team& team, std::span<const int64_t> tokens, std::span<float> counts) const {
    std::ranges::fill(counts, 0);
    const int64_t length = std::ssize(tokens);
    for (int64_t skipped = 0; skipped <= most_skipped_ && skipped < length; ++skipped) {
      team.check_cancelled();
      // A 1-gram is the same whatever is skipped, so it counts only once.
      const int64_t shortest = skipped == 0 ? shortest_ : std::max<int64_t>(shortest_, 2);
      for (int64_t first = 0; first < length; ++first) {
        int64_t node = GramTree::kRoot;
        for (int64_t size = 1, next = first; size <= longest_ && next < length;
             ++size, next += skipped + 1) {
          node = grams_.child(node, tokens[next]);
          if (node == kNone) {
            break;
          }
          if (size >= shortest && grams_.number(node) != kNone) {
            const auto [column, weight] = scores_[grams_.number(node)];
            counts[column] = mode_ == Mode::kWeights ? weight : counts[column] + weight;
          }
        }
      }
    }
  }

  Mode mode_;
  int64_t shortest_;
  int64_t longest_;
  int64_t most_skipped_;
  int64_t width_ = 0;
  std::unordered_map<std::string, int64_t> words_;
  GramTree grams_;
  std::vector<Score> scores_;  // By the numbers of the n-grams.
};

}  // namespace

OperatorTable ngram_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "TfIdfVectorizer", .create = make<TfIdfVectorizer>, .elements = kIndices | kStrings},
  });
  return kTable;
}

}  // namespace ferrule
