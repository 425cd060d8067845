#pragma once

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/attributes.h"
#include "graph/tensor.h"

// ai.onnx.ml keeps its tables in attributes, each under one name for each element type.

namespace ferrule::ml {

/// The one attribute among `names` that is given and not empty, as a tensor of rank 1. No tensor
/// if there is none.
Tensor optional_list(const Attributes& attributes, std::initializer_list<std::string_view> names);

/// As above, but one must be given, if only an empty one.
Tensor required_list(const Attributes& attributes, std::initializer_list<std::string_view> names);

/// The numbers of a list that may be floats or a tensor, or may be missing.
std::vector<double> numbers(const Attributes& attributes,
                            std::initializer_list<std::string_view> names);

/// Checks the length of the list in an attribute.
void require_length(std::string_view name, size_t length, size_t expected);

/// Copies one element between tensors of the same element type.
void copy_element(const Tensor& from, int64_t from_index, const Tensor& to, int64_t to_index);

/// Finds values in a list of numbers or strings. Of equal keys the last counts, and NaN equals NaN.
class KeyIndex {
 public:
  explicit KeyIndex(Tensor keys);

  const Tensor& keys() const { return keys_; }

  /// The position of each value among the keys, or the number of keys if it is not there. For
  /// integer keys, floats are first rounded towards zero.
  std::vector<int64_t> find(const Tensor& values) const;

 private:
  Tensor keys_;
  std::unordered_map<std::string_view, int64_t> strings_;
  std::unordered_map<int64_t, int64_t> numbers_;
};

}  // namespace ferrule::ml
