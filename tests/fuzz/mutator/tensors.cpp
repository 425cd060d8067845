#include "mutator/tensors.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "ferrule/ferrule.h"

namespace ferrule::fuzz {
namespace {

using Sizes = std::vector<int64_t>;

constexpr double kMostElements = 2048;

ferrule_element_type type_of(Field& tensor) {
  const Field* type = tensor.find(kDataType);
  const bool is_known = type != nullptr && type->number <= FERRULE_FLOAT6_E3M2;
  return is_known ? static_cast<ferrule_element_type>(type->number) : FERRULE_UNDEFINED;
}

Sizes shape_of(Field& tensor) {
  Sizes shape;
  for (const Field* size : tensor.find_all(kDims)) {
    shape.push_back(static_cast<int64_t>(size->number));
  }
  return shape;
}

double count_of(const Sizes& shape) {
  double count = 1;
  for (const int64_t size : shape) {
    count = size == 0 ? 0 : count * std::abs(static_cast<double>(size));
  }
  return count;
}

size_t bits_of(ferrule_element_type type) {
  switch (type) {
    case FERRULE_INT2:
    case FERRULE_UINT2: return 2;
    case FERRULE_INT4:
    case FERRULE_UINT4:
    case FERRULE_FLOAT4_E2M1: return 4;
    case FERRULE_FLOAT6_E2M3:
    case FERRULE_FLOAT6_E3M2: return 6;
    default: return 8 * ferrule_element_type_size(type);
  }
}

template <typename T>
std::string bytes_of(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// The types that are neither float32 nor float64 take the low bytes of the integer.
std::string element_bytes(ferrule_element_type type, int64_t integer, double real) {
  if (type == FERRULE_FLOAT32) {
    return bytes_of(static_cast<float>(real));
  }
  return type == FERRULE_FLOAT64 ? bytes_of(real)
                                 : bytes_of(integer).substr(0, ferrule_element_type_size(type));
}

/// The ValueInfoProto of an input. A negative size is left open.
Field declaration(Field& tensor, const std::optional<Sizes>& shape) {
  Field type = message_field(1, Form::kTensorType, {integer_field(1, type_of(tensor))});
  if (shape) {
    Field& dimensions = type.fields.emplace_back(message_field(2, Form::kShape, {}));
    for (const int64_t size : *shape) {
      Field& dimension = dimensions.fields.emplace_back(message_field(1, Form::kDimension, {}));
      if (size >= 0) {
        dimension.set(integer_field(1, size));
      }
    }
  }
  return message_field(
      kGraphInput, Form::kValueInfo,
      {bytes_field(kName, tensor.text(kTensorName)), message_field(2, Form::kType, {type})});
}

Field some_declaration(Field& tensor, Dice& dice) {
  Sizes shape = shape_of(tensor);
  if (dice.one_in(2)) {
    std::replace_if(
        shape.begin(), shape.end(), [&](int64_t) { return !dice.one_in(3); }, -1);
  }
  return declaration(tensor, dice.one_in(6) ? std::nullopt : std::optional(shape));
}

/// Gives the tensor a shape and repeats its data to fill it. Only an empty tensor may have huge
/// sizes, so one is made zero if need be.
void reshape(Field& model, Field& tensor, Sizes shape, Dice& dice) {
  while (count_of(shape) > kMostElements) {
    shape[dice.below(shape.size())] = 0;
  }
  const auto count = static_cast<size_t>(count_of(shape));
  const ferrule_element_type type = type_of(tensor);
  const std::string data = tensor.text(kRawData);
  std::vector<Field> fields = {bytes_field(kTensorName, tensor.text(kTensorName)),
                               integer_field(kDataType, type)};
  for (const int64_t size : shape) {
    fields.push_back(integer_field(kDims, size));
  }
  if (type == FERRULE_STRING) {
    const std::vector<Field*> strings = tensor.find_all(kStrings);
    for (size_t index = 0; index < count; ++index) {
      fields.push_back(strings.empty() ? bytes_field(kStrings, "1") : *dice.pick(strings));
    }
  } else {
    std::string filled((count * bits_of(type) + 7) / 8, '\0');
    for (size_t index = 0; index < filled.size() && !data.empty(); ++index) {
      filled[index] = data[index % data.size()];
    }
    fields.push_back(bytes_field(kRawData, std::move(filled)));
  }
  tensor.fields = std::move(fields);

  if (Field* graph = model.find(kModelGraph)) {
    for (Field* input : graph->find_all(kGraphInput)) {
      if (input->text(kName) == tensor.text(kTensorName)) {
        *input = some_declaration(tensor, dice);
      }
    }
  }
}

}  // namespace

void change_element(Field& model, Dice& dice) {
  Field* tensor = dice.pick(model.collect(Form::kTensor));
  Field* data = tensor != nullptr ? tensor->find(kRawData) : nullptr;
  const size_t width = data != nullptr ? ferrule_element_type_size(type_of(*tensor)) : 0;
  if (width == 0 || data->bytes.size() < width) {
    return;
  }
  const size_t count = data->bytes.size() / width;
  const size_t first = dice.below(count);
  int64_t old = 0;
  std::memcpy(&old, &data->bytes[first * width], std::min(width, sizeof old));
  const std::string element = element_bytes(type_of(*tensor), dice.integer_near(old), dice.real());
  for (size_t index = first, end = dice.one_in(4) ? count : first + 1; index < end; ++index) {
    data->bytes.replace(index * width, element.size(), element);
  }
}

void change_shape(Field& model, Dice& dice) {
  Field* tensor = dice.pick(model.collect(Form::kTensor));
  if (tensor == nullptr) {
    return;
  }
  Sizes shape = shape_of(*tensor);
  if (shape.empty() || dice.one_in(5)) {
    const size_t added = dice.one_in(10) ? dice.below(64) : 1;
    shape.insert(shape.begin() + dice.below(shape.size() + 1), added, dice.one_in(2) ? 1 : 2);
  } else if (const auto size = shape.begin() + dice.below(shape.size()); dice.one_in(4)) {
    shape.erase(size);
  } else {
    *size = dice.integer_near(*size) & INT64_MAX;
  }
  reshape(model, *tensor, shape, dice);
}

void change_size_throughout(Field& model, Dice& dice) {
  const std::vector<Field*> tensors = model.collect(Form::kTensor);
  const Field* size = tensors.empty() ? nullptr : dice.pick(dice.pick(tensors)->find_all(kDims));
  if (size == nullptr) {
    return;
  }
  const auto old = static_cast<int64_t>(size->number);
  const int64_t replacement = dice.one_in(3) ? 0 : dice.integer_near(old) & INT64_MAX;
  for (Field* tensor : tensors) {
    if (Sizes shape = shape_of(*tensor); std::count(shape.begin(), shape.end(), old) > 0) {
      std::replace(shape.begin(), shape.end(), old, replacement);
      reshape(model, *tensor, shape, dice);
    }
  }
}

void change_element_type(Field& model, Dice& dice) {
  const std::vector<Field*> tensors = model.collect(Form::kTensor);
  Field* chosen = dice.pick(tensors);
  if (chosen == nullptr) {
    return;
  }
  const ferrule_element_type old = type_of(*chosen);
  const auto type = static_cast<ferrule_element_type>(
      1 + dice.below(dice.one_in(3) ? FERRULE_FLOAT6_E3M2 : FERRULE_UINT64));
  const bool throughout = dice.one_in(2);
  for (Field* tensor : tensors) {
    if (tensor == chosen || (throughout && type_of(*tensor) == old)) {
      std::string data;
      for (int index = 0; index < 7; ++index) {
        const int64_t value = dice.below(4);
        data += element_bytes(type, value, static_cast<double>(value));
      }
      tensor->set(integer_field(kDataType, type));
      tensor->set(bytes_field(kRawData, data));
      reshape(model, *tensor, shape_of(*tensor), dice);
    }
  }
}

void change_declaration(Field& model, Dice& dice) {
  Field* graph = model.find(kModelGraph);
  const Field* chosen = graph != nullptr ? dice.pick(graph->find_all(kInitializer)) : nullptr;
  if (chosen == nullptr) {
    return;
  }
  Field tensor = *chosen;
  const std::string name = tensor.text(kTensorName);
  const auto erase = [&](uint32_t tag, uint32_t name_tag) {
    std::erase_if(graph->fields,
                  [&](Field& field) { return field.tag == tag && field.text(name_tag) == name; });
  };
  erase(kGraphInput, kName);
  if (Sizes shape = shape_of(tensor); !shape.empty() && dice.one_in(4)) {
    // With no data, its sizes may be any.
    shape[dice.below(shape.size())] = dice.integer_near(0);
    erase(kInitializer, kTensorName);
    graph->fields.push_back(declaration(tensor, shape));
  } else if (dice.one_in(2)) {
    graph->fields.push_back(some_declaration(tensor, dice));
  }
}

}  // namespace ferrule::fuzz
