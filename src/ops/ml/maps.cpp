// Operators that make or take maps.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <numeric>

#include "ops/ml/lists.h"
#include "ops/ml/prediction.h"

namespace ferrule {
namespace {

using namespace ml;

/// The positions of the keys in ascending order. Of equal keys only the last is kept.
std::vector<int64_t> ascending_order(const Tensor& keys) {
  const auto key = [&](int64_t position) {
    return kStrings.has(keys.element())
               ? std::pair(int64_t{0}, keys.data<StringElement>()[position].view())
               : std::pair(keys.data<int64_t>()[position], std::string_view());
  };
  std::vector<int64_t> order(keys.size());
  std::iota(order.rbegin(), order.rend(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t a, int64_t b) { return key(a) < key(b); });
  const auto same = [&](int64_t a, int64_t b) { return key(a) == key(b); };
  order.erase(std::unique(order.begin(), order.end(), same), order.end());
  return order;
}

void require_map(const InferContext& node) {
  require(node.input(0).kind == Kind::kMap, "the input should be a map, but is {}",
          node.input(0).kind);
}

struct MapInput {
  explicit MapInput(const RunContext& node) {
    node.datum(0).require_kind(Kind::kMap);
    keys = node.datum(0).items()[0].tensor();
    values = node.datum(0).items()[1].tensor();
  }

  Tensor keys;
  Tensor values;
};

/// Makes each row into a map from labels to its values.
class ZipMap final : public Operator {
 public:
  explicit ZipMap(const Attributes& attributes) {
    const Tensor labels = required_list(attributes, {"classlabels_int64s", "classlabels_strings"});
    width_ = labels.size();
    order_ = ascending_order(labels);
    const Tensor sorted(labels.element(), {std::ssize(order_)});
    for (int64_t index = 0; index < sorted.size(); ++index) {
      copy_element(labels, order_[index], sorted, index);
    }
    keys_ = sorted.clone();
  }

  void infer(InferContext& node) const override {
    node.output(0) = {.element = ElementType::kFloat32, .kind = Kind::kSequence};
    input_row_count(node, width_);
  }

  void run(RunContext& node) const override {
    const Tensor& input = node.input(0);
    const int64_t rows = input.rank() == 1 ? 1 : input.shape()[0];
    // All the maps share one copy of the keys and one buffer of values.
    const Tensor keys = keys_.clone();
    const Tensor values(ElementType::kFloat32, {rows, keys.size()});
    float* next = values.data<float>();
    std::vector<Datum> maps;
    maps.reserve(rows);
    for (int64_t row = 0; row < rows; ++row) {
      for (const int64_t column : order_) {
        *next++ = input.data<float>()[row * width_ + column];
      }
      const size_t offset = row * keys.size() * sizeof(float);
      maps.push_back(
          Datum::map(keys, Tensor(ElementType::kFloat32, keys.shape(), values.buffer(), offset)));
    }
    node.set_output(0, Datum::sequence(std::move(maps)));
  }

 private:
  int64_t width_ = 0;
  std::vector<int64_t> order_;
  Tensor keys_;
};

/// Makes a map into a row that has a place for each word of a vocabulary. Other keys are dropped.
class DictVectorizer final : public Operator {
 public:
  explicit DictVectorizer(const Attributes& attributes)
      : vocabulary_(required_list(attributes, {"string_vocabulary", "int64_vocabulary"})) {
    const std::vector<int64_t> found = vocabulary_.find(vocabulary_.keys());
    for (int64_t place = 0; place < std::ssize(found); ++place) {
      if (found[place] != place) {
        repeats_.emplace_back(found[place], place);
      }
    }
  }

  void infer(InferContext& node) const override {
    require_map(node);
    node.output(0).shape = Dims{1, vocabulary_.keys().size()};
  }

  void run(RunContext& node) const override {
    const MapInput map(node);
    const int64_t width = vocabulary_.keys().size();
    const Tensor row = node.make_output(0, map.values.element(), {1, width});
    std::fill_n(row.raw(), row.bytes(), std::byte{0});
    if (map.keys.size() == 0) {
      return;
    }
    const std::vector<int64_t> places = vocabulary_.find(map.keys);
    for (int64_t entry = 0; entry < std::ssize(places); ++entry) {
      if (places[entry] < width) {
        copy_element(map.values, entry, row, places[entry]);
      }
    }
    for (const auto& [from, to] : repeats_) {
      copy_element(row, from, row, to);
    }
  }

 private:
  KeyIndex vocabulary_;
  /// For words that the vocabulary lists more than once: the place that is found, and another.
  std::vector<std::pair<int64_t, int64_t>> repeats_;
};

/// Reads the number that a string starts with, so "2.5" is the integer 2.
template <typename T>
T leading_number(std::string_view string) {
  std::string_view digits = string;
  digits.remove_prefix(std::min(digits.find_first_not_of(" \t\r\n+"), digits.size()));
  T number = 0;
  const auto result = std::from_chars(digits.data(), digits.data() + digits.size(), number);
  require(result.ec == std::errc(), "\"{}\" is not a number that fits {}", string,
          kElementTypeOf<T>);
  return number;
}

/// Makes a map into a row: its values in the order of their keys, or each at its key's place.
class CastMap final : public Operator {
 public:
  explicit CastMap(const Attributes& attributes)
      : is_sparse_(attributes.choice<int>("map_form", {"DENSE", "SPARSE"}) == 1),
        sparse_width_(attributes.integer("max_map", 1)) {
    constexpr std::array kTargets = {ElementType::kFloat32, ElementType::kString,
                                     ElementType::kInt64};
    element_ = kTargets[attributes.choice<int>("cast_to", {"TO_FLOAT", "TO_STRING", "TO_INT64"})];
  }

  void infer(InferContext& node) const override {
    node.output(0) = {element_, Dims{1, is_sparse_ ? Dim(sparse_width_) : Dim::unknown()}};
    require_map(node);
    node.require_element(0, {ElementType::kFloat32, ElementType::kString});
  }

  void run(RunContext& node) const override {
    const MapInput map(node);
    require(map.keys.size() == 0 || map.keys.element() == ElementType::kInt64,
            "the map's keys should be int64, but are {}", map.keys.element());
    const std::vector<int64_t> order = ascending_order(map.keys);
    const Tensor row =
        node.make_output(0, element_, {1, is_sparse_ ? sparse_width_ : std::ssize(order)});
    std::fill_n(row.raw(), row.bytes(), std::byte{0});
    if (element_ == ElementType::kString) {
      std::ranges::fill(row.elements<StringElement>(), node.keep("0.f"));  // As ONNX Runtime pads.
    }
    for (int64_t rank = 0; rank < std::ssize(order); ++rank) {
      const int64_t place = is_sparse_ ? map.keys.data<int64_t>()[order[rank]] : rank;
      require(place >= 0, "key {} is negative", place);
      if (place < row.size()) {
        convert(node, map.values, order[rank], row, place);
      }
    }
  }

 private:
  void convert(RunContext& node, const Tensor& values, int64_t entry, const Tensor& row,
               int64_t place) const {
    if (values.element() == element_) {
      copy_element(values, entry, row, place);
    } else if (values.element() == ElementType::kString) {
      const std::string_view string = values.data<StringElement>()[entry].view();
      if (element_ == ElementType::kFloat32) {
        row.data<float>()[place] = leading_number<float>(string);
      } else {
        row.data<int64_t>()[place] = leading_number<int64_t>(string);
      }
    } else if (const float value = values.data<float>()[entry]; element_ == ElementType::kString) {
      row.data<StringElement>()[place] = node.keep(text("{:f}", value));
    } else {
      require(std::abs(value) < 0x1p63F, "{} does not fit int64", value);
      row.data<int64_t>()[place] = static_cast<int64_t>(value);
    }
  }

  bool is_sparse_;
  int64_t sparse_width_;
  ElementType element_ = ElementType::kFloat32;
};

}  // namespace

OperatorTable map_operators() {
  static constexpr auto kTable = std::to_array<OperatorSpec>({
      {.name = "ai.onnx.ml.ZipMap",
       .create = make<ZipMap>,
       .elements = kFloat32Only,
       .traits = kDynamic},
      {.name = "ai.onnx.ml.DictVectorizer",
       .create = make<DictVectorizer>,
       .elements = kAnyElement,
       .traits = kDynamic | kTakesAnyKind},
      {.name = "ai.onnx.ml.CastMap",
       .create = make<CastMap>,
       .elements = kAnyElement,
       .traits = kDynamic | kTakesAnyKind},
  });
  return kTable;
}

}  // namespace ferrule
