#include "cli/formats/json_values.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "cli/core/failure.h"
#include "cli/core/text.h"
#include "cli/formats/elements.h"

namespace ferrule::cli {
namespace {

/// The elements of nested lists, in row-major order.
class Leaves {
 public:
  explicit Leaves(const Json& root) {
    for (const Json* json = &root; json->is_array(); json = &json->front()) {
      shape.push_back(std::ssize(*json));
      if (json->empty()) {
        break;
      }
    }
    collect(root);
  }

  std::vector<int64_t> shape;
  std::vector<const Json*> elements;

 private:
  void collect(const Json& json) {
    const size_t axis = place_.size();
    if (axis == shape.size() ? json.is_array()
                             : !json.is_array() || std::ssize(json) != shape[axis]) {
      fail("the lists are uneven: they begin as shape {}, but at {} is {}", format_shape(shape),
           format_shape(place_),
           json.is_array() ? fmt::format("a list of {}", json.size()) : excerpt(json));
    }
    if (axis == shape.size()) {
      elements.push_back(&json);
      return;
    }
    place_.push_back(0);
    for (const Json& item : json) {
      collect(item);
      ++place_.back();
    }
    place_.pop_back();
  }

  std::vector<int64_t> place_;
};

Number number_from(const Json& json) {
  if (json.is_number_unsigned()) {
    return json.get<uint64_t>();
  }
  if (json.is_number_integer()) {
    return json.get<int64_t>();
  }
  if (json.is_number_float()) {
    return json.get<double>();
  }
  if (json.is_boolean()) {
    return int64_t{json.get<bool>()};
  }
  if (json.is_string()) {
    // JavaScript and protobuf write 64-bit integers as strings.
    const auto& text = json.get_ref<const std::string&>();
    if (const std::optional<int64_t> integer = to_integer(text)) {
      return *integer;
    }
    if (const std::optional<double> real = to_real(text)) {
      return *real;
    }
  }
  fail("expected a number, but found {}", excerpt(json));
}

Value tensor_from(const Json& json, ferrule_element_type type, int64_t rank) {
  Leaves leaves(json);
  if (rank == 1 && leaves.shape.empty()) {
    leaves.shape = {1};
  }
  if (type == FERRULE_STRING) {
    std::vector<std::string> strings;
    for (const Json* element : leaves.elements) {
      if (!element->is_string()) {
        fail("expected a string, but found {}", excerpt(*element));
      }
      strings.push_back(element->get<std::string>());
    }
    return Value::strings(leaves.shape, strings);
  }
  if (!is_real(type)) {
    fail("JSON cannot give {} elements; use a .npy or .pb file", element_type_name(type));
  }
  Value tensor = Value::tensor(type, leaves.shape);
  for (size_t i = 0; i < leaves.elements.size(); ++i) {
    set_element(tensor, i, number_from(*leaves.elements[i]));
  }
  return tensor;
}

Value map_from(const Json& json, const ferrule_port& input) {
  if (!json.is_object()) {
    fail("expected an object for a map, but found {}", excerpt(json));
  }
  Json keys = Json::array();
  Json values = Json::array();
  for (auto entry = json.begin(); entry != json.end(); ++entry) {
    keys.push_back(entry.key());
    values.push_back(entry.value());
  }
  const bool named = std::string_view(input.type).find("map(string") != std::string_view::npos;
  return Value::map(tensor_from(keys, named ? FERRULE_STRING : FERRULE_INT64, 1),
                    tensor_from(values, input.element_type, 1));
}

Value sequence_from(const Json& json, const ferrule_port& input) {
  if (!json.is_array()) {
    fail("expected a list for a sequence, but found {}", excerpt(json));
  }
  std::vector<Value> items;
  for (const Json& item : json) {
    items.push_back(item.is_object() ? map_from(item, input)
                                     : tensor_from(item, input.element_type, -1));
  }
  return Value::sequence(items);
}

Json nest(const Value& tensor, size_t axis, size_t& next) {
  if (axis == tensor.shape().size()) {
    return element_to_json(tensor, next++);
  }
  Json list = Json::array();
  for (int64_t i = 0; tensor.element_count() > 0 && i < tensor.shape()[axis]; ++i) {
    list.push_back(nest(tensor, axis + 1, next));
  }
  return list;
}

Json map_to_json(const Value& keys, const Value& values) {
  Json object = Json::object();
  for (size_t i = 0; i < keys.element_count(); ++i) {
    const Json key = element_to_json(keys, i);
    object[key.is_string() ? key.get<std::string>() : format_json(key)] =
        element_to_json(values, i);
  }
  return object;
}

}  // namespace

Value value_from_json(const Json& json, const ferrule_port& input) {
  if (json.is_null() && std::string_view(input.type).starts_with("optional")) {
    return Value::none();
  }
  switch (input.kind) {
    case FERRULE_VALUE_SEQUENCE: return sequence_from(json, input);
    case FERRULE_VALUE_MAP: return map_from(json, input);
    default: return tensor_from(json, input.element_type, input.rank);
  }
}

Json value_to_json(const Value& value) {
  if (is_complex(value.element_type())) {
    return value_to_json(complex_as_pairs(value));
  }
  if (value.is_tensor()) {
    size_t next = 0;
    return nest(value, 0, next);
  }
  if (value.kind() == FERRULE_VALUE_MAP) {
    return map_to_json(value.item(0), value.item(1));
  }
  Json items = value.kind() == FERRULE_VALUE_SEQUENCE ? Json::array() : Json();
  for (size_t i = 0; i < value.item_count(); ++i) {
    items.push_back(value_to_json(value.item(i)));
  }
  return items;
}

Json element_to_json(const Value& tensor, size_t index) {
  const ferrule_element_type type = tensor.element_type();
  if (type == FERRULE_STRING) {
    return std::string(get_string(tensor, index));
  }
  const Number number = get_element(tensor, index);
  if (type == FERRULE_BOOL) {
    return to_double(number) != 0;
  }
  if (is_floating(type)) {
    return real_to_json(to_double(number), type);
  }
  return std::visit([](auto value) { return Json(value); }, number);
}

Json real_to_json(double value, ferrule_element_type type) {
  if (!std::isfinite(value)) {
    return std::isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity";
  }
  if (type == FERRULE_FLOAT64) {
    return value;
  }
  return to_real(fmt::format("{}", static_cast<float>(value))).value_or(value);
}

}  // namespace ferrule::cli
