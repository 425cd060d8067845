#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <random>
#include <utility>

#include "base/ascii.h"
#include "diagnose/conformance/cases.h"
#include "onnx/writer.h"
#include "ops/elementwise/convert.h"
#include "ops/prepare.h"

namespace ferrule::conformance {
namespace {

bool contains(std::string_view word, char mark) {
  return word.find(mark) != std::string_view::npos;
}

/// The items between the brackets of "x[n,3]" or "{1,2}".
std::vector<std::string_view> items_of(std::string_view word) {
  const size_t begin = word.find_first_of("[{") + 1;
  std::vector<std::string_view> items = split(word.substr(begin, word.size() - begin - 1), ",");
  std::erase(items, "");
  return items;
}

/// Whatever the locale.
double number_of(std::string_view word) {
  const size_t point = std::min(word.find('.'), word.size());
  const std::string_view fraction = word.substr(std::min(point + 1, word.size()));
  const std::string digits = std::string(word.substr(0, point)).append(fraction);
  return static_cast<double>(std::stoll(digits)) / std::pow(10.0, fraction.size());
}

template <typename T>
std::vector<T> list_of_word(std::string_view word) {
  std::vector<T> list;
  for (const std::string_view item : items_of(word)) {
    list.push_back(static_cast<T>(number_of(item)));
  }
  return list;
}

Attribute::Data attribute_of(std::string_view word) {
  if (word[0] == '{') {
    return list_of_word<int64_t>(word);
  }
  if (word[0] > '9') {
    return std::string(word);
  }
  return contains(word, '.') ? Attribute::Data(static_cast<float>(number_of(word)))
                             : Attribute::Data(static_cast<int64_t>(number_of(word)));
}

/// Reads a form's notation into a graph and inputs for it.
class FormReader {
 public:
  FormReader(const Form& form, int64_t n, uint32_t seed) : form_(form), n_(n), random_(seed) {
    for (const std::string_view node : split(form.graph, "|")) {
      add_node(split(trimmed(node), " "));
    }
    for (const Node& node : graph.nodes()) {
      for (Value* output : node.outputs()) {
        if (!output->is_used()) {
          graph.add_output(output);
        }
      }
    }
  }

  Graph graph;
  NamedData inputs;

 private:
  void add_node(const std::vector<std::string_view>& words) {
    Values operands;
    Attributes attributes;
    for (const std::string_view word : std::span(words).subspan(1)) {
      if (const size_t sign = word.find('='); sign != std::string_view::npos) {
        attributes.set(word.substr(0, sign), attribute_of(word.substr(sign + 1)));
      } else {
        operands.push_back(operand(word));
      }
    }
    const int64_t outputs = attributes.integer("outputs", 1);
    attributes.erase("outputs");
    Node& node = graph.add_node(std::string(words[0]), std::move(operands), outputs);
    node.attributes = std::move(attributes);
    node.origins = {{std::ssize(results_), "", node.op, results_.size()}};
    results_.push_back(node.output(0));
  }

  Value* operand(std::string_view word) {
    if (word == "_") {
      return nullptr;
    }
    if (word[0] == '#') {
      return results_[static_cast<size_t>(number_of(word.substr(1)))];
    }
    if (word[0] == '{') {
      return graph.add_constant(contains(word, '.')
                                    ? Tensor::list<float>(list_of_word<float>(word))
                                    : Tensor::list<int64_t>(list_of_word<int64_t>(word)));
    }
    if (!contains(word, '[')) {
      const ElementType element = contains(word, '.') ? form_.element : ElementType::kInt64;
      return graph.add_constant(convert(Tensor::scalar(number_of(word)), element));
    }
    Shape shape;
    Dims dims;
    for (const std::string_view item : items_of(word)) {
      shape.push_back(item == "n" ? n_ : static_cast<int64_t>(number_of(item)));
      dims.push_back(item == "n" && !form_.is_static ? free_size_ : Dim(shape.back()));
    }
    if (contains("wv", word[0]) && form_.has_constant_weights) {
      return graph.add_constant(draw(word[0], shape, weights_random_));
    }
    const std::string name = text("{}{}", word[0], inputs.size());
    const Tensor data = draw(word[0], shape, random_);
    inputs[name] = data;
    return graph.add_input(name, {data.element(), std::move(dims)});
  }

  /// Small enough that no case overflows the narrowest of its types.
  Tensor draw(char letter, const Shape& shape, std::mt19937& random) const {
    const ElementType element = letter == 'b'   ? ElementType::kBool
                                : letter == 'k' ? ElementType::kInt64
                                                : form_.element;
    const bool is_positive = contains("pv", letter) || kUnsignedIntegers.has(element);
    const Tensor values(ElementType::kFloat64, shape);
    for (double& value : values.elements<double>()) {
      const double unit = static_cast<double>(random()) * 0x1p-32;
      if (letter == 'k' || element == ElementType::kBool) {
        value = std::floor(unit * (letter == 'k' ? 3 : 2));
      } else if (kIntegers.has(element)) {
        value = std::floor(is_positive ? 1 + 9 * unit : 19 * unit - 9);
      } else if (letter == 'z') {
        value = std::copysign(0.01 * std::pow(20'000, std::abs(2 * unit - 1)), unit - 0.5);
      } else {
        value = is_positive ? 0.5 + 1.5 * unit : 4 * unit - 2;
      }
    }
    return convert(values, element);
  }

  const Form& form_;
  int64_t n_;
  Dim free_size_ = Dim::unknown();
  std::mt19937 random_;
  std::mt19937 weights_random_{1};
  Values results_;
};

}  // namespace

std::string Form::name() const {
  return text("{} ({}, {} sizes{})", graph, element, is_static ? "static" : "dynamic",
              has_constant_weights ? "" : ", weights as inputs");
}

std::string Form::model() const {
  FormReader reader(*this, kStaticSize, 0);
  Problems problems;
  prepare_graph(reader.graph, problems);
  problems.throw_if_any();
  return write_model(reader.graph);
}

NamedData Form::inputs(int64_t n, uint32_t seed) const {
  return FormReader(*this, n, seed).inputs;
}

Tolerance Form::tolerance() const {
  switch (element) {
    case ElementType::kFloat16: return {1e-2, 1e-2};
    case ElementType::kFloat64: return {1e-9, 1e-10};
    default: return {1e-3, 1e-4};
  }
}

std::vector<Form> forms() {
  std::vector<Form> all;
  for (const Case& one : cases()) {
    const size_t first = all.size();
    for (int number = 0; number < kElementTypeCount; ++number) {
      if (const auto element = static_cast<ElementType>(number); one.types.has(element)) {
        all.push_back({one.graph, element});
      }
    }
    const ElementType element = all[first].element;
    all.push_back({.graph = one.graph, .element = element, .is_static = true});
    if (one.graph.find(" w[") != std::string_view::npos ||
        one.graph.find(" v[") != std::string_view::npos) {
      all.push_back({.graph = one.graph, .element = element, .has_constant_weights = false});
    }
  }
  return all;
}

}  // namespace ferrule::conformance
