#include "ops/ml/lists.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <utility>

#include "graph/dispatch.h"
#include "ops/elementwise/convert.h"
#include "support/function_ref.h"

namespace ferrule::ml {
namespace {

Tensor as_list(const Attributes& attributes, const Attribute& attribute) {
  if (const auto* integers = std::get_if<std::vector<int64_t>>(&attribute.data)) {
    return Tensor::list<int64_t>(*integers);
  }
  if (const auto* strings = std::get_if<std::vector<std::string>>(&attribute.data)) {
    return Tensor::of_strings(*strings, {std::ssize(*strings)});
  }
  if (const auto* tensor = std::get_if<Tensor>(&attribute.data)) {
    const Tensor list = tensor->reshaped({tensor->size()});
    return kNarrowFloats.has(list.element()) ? convert(list, ElementType::kFloat32) : list;
  }
  return Tensor::list(attributes.reals(attribute.name));
}

/// Calls `visit(index, key)` with an integer that identifies each number, if it can be a key.
void for_each_key(const Tensor& values, bool keys_are_floats,
                  FunctionRef<void(int64_t, int64_t)> visit) {
  dispatch<kNumbers>(values.element(), [&]<typename T>() {
    const T* data = values.data<T>();
    for (int64_t index = 0; index < values.size(); ++index) {
      const auto real = static_cast<double>(data[index]);
      if (keys_are_floats) {
        // Adding zero makes -0 into +0.
        visit(index, std::isnan(real) ? -1 : std::bit_cast<int64_t>(real + 0.0));
      } else if (std::is_integral_v<T> || std::abs(real) < 0x1p63) {
        visit(index, static_cast<int64_t>(data[index]));
      }
    }
  });
}

}  // namespace

Tensor optional_list(const Attributes& attributes, std::initializer_list<std::string_view> names) {
  Tensor result;
  std::string_view chosen;
  for (const std::string_view name : names) {
    const Attribute* attribute = attributes.find(name);
    if (Tensor list = attribute ? as_list(attributes, *attribute) : Tensor(); list.size() > 0) {
      require(!result, "attributes \"{}\" and \"{}\" exclude each other", chosen, name);
      result = std::move(list);
      chosen = name;
    }
  }
  return result;
}

Tensor required_list(const Attributes& attributes, std::initializer_list<std::string_view> names) {
  if (Tensor list = optional_list(attributes, names)) {
    return list;
  }
  for (const std::string_view name : names) {
    if (const Attribute* attribute = attributes.find(name)) {
      return as_list(attributes, *attribute);
    }
  }
  fail(ErrorCode::kInvalidGraph, "it needs one of the attributes {}",
       quoted_list(std::vector<std::string>(names.begin(), names.end())));
}

std::vector<double> numbers(const Attributes& attributes,
                            std::initializer_list<std::string_view> names) {
  const Tensor list = optional_list(attributes, names);
  return list ? list.numbers() : std::vector<double>();
}

void require_length(std::string_view name, size_t length, size_t expected) {
  require(length == expected, "attribute \"{}\" should have {} values, but has {}", name, expected,
          length);
}

void copy_element(const Tensor& from, int64_t from_index, const Tensor& to, int64_t to_index) {
  const size_t width = element_size(from.element());
  std::memcpy(to.raw() + to_index * width, from.raw() + from_index * width, width);
}

KeyIndex::KeyIndex(Tensor keys) : keys_(std::move(keys)) {
  if (keys_.element() != ElementType::kString) {
    for_each_key(keys_, kFloats.has(keys_.element()),
                 [&](int64_t index, int64_t key) { numbers_[key] = index; });
    return;
  }
  for (int64_t index = 0; index < keys_.size(); ++index) {
    strings_[keys_.data<StringElement>()[index].view()] = index;
  }
}

std::vector<int64_t> KeyIndex::find(const Tensor& values) const {
  std::vector<int64_t> positions(values.size(), keys_.size());
  const auto look_up = [&](const auto& table, int64_t index, const auto& key) {
    if (const auto found = table.find(key); found != table.end()) {
      positions[index] = found->second;
    }
  };
  if (keys_.element() != ElementType::kString) {
    for_each_key(values, kFloats.has(keys_.element()),
                 [&](int64_t index, int64_t key) { look_up(numbers_, index, key); });
    return positions;
  }
  for (int64_t index = 0; index < values.size(); ++index) {
    look_up(strings_, index, values.data<StringElement>()[index].view());
  }
  return positions;
}

}  // namespace ferrule::ml
