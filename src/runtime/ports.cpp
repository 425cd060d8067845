#include "runtime/ports.h"

#include <algorithm>
#include <unordered_map>

#include "base/ascii.h"
#include "base/error.h"

namespace ferrule {
namespace {

std::optional<int64_t> fixed_size(const Port::Dimension& dimension, const FixedDimensions& fixed) {
  if (const auto found = fixed.by_name.find(dimension.name); found != fixed.by_name.end()) {
    return found->second;
  }
  for (const auto& [denotation, size] : fixed.by_denotation) {
    if (equal_ignoring_case(denotation, dimension.denotation)) {
      return size;
    }
  }
  return std::nullopt;
}

/// "[batch,3,224,224]"
std::string describe(const std::vector<Port::Dimension>& dimensions) {
  std::string result;
  for (const auto& [size, name, denotation] : dimensions) {
    result += result.empty() ? "" : ",";
    result += size >= 0 ? std::to_string(size) : name.empty() ? "?" : name;
  }
  return "[" + result + "]";
}

/// The names of the inputs' dimensions, by the keys of their sizes.
std::unordered_map<std::string, std::string> names_among_inputs(const Model& model) {
  std::unordered_map<std::string, std::string> names;
  for (size_t index = 0; index < model.inputs.size(); ++index) {
    const auto& dimensions = model.inputs[index].dimensions;
    const std::optional<Dims>& shape = model.graph.inputs()[index]->type.shape;
    for (size_t axis = 0; dimensions && shape && axis < shape->size(); ++axis) {
      names.emplace((*shape)[axis].key(), (*dimensions)[axis].name);
    }
  }
  return names;
}

void check_elements(const Port& port, const Datum& datum) {
  if (datum.kind() == Kind::kTensor) {
    require(datum.tensor().element() == port.type.element,
            "input \"{}\" has elements of type {}, but the model takes {}", port.name,
            datum.tensor().element(), port.type.element);
  }
  // Of a map, the type describes only the values.
  for (const Datum& item : datum.items().subspan(datum.kind() == Kind::kMap ? 1 : 0)) {
    check_elements(port, item);
  }
}

}  // namespace

void fix_dimensions(Model& model, const FixedDimensions& fixed) {
  for (size_t index = 0; index < model.inputs.size(); ++index) {
    Port& port = model.inputs[index];
    std::optional<Dims>& shape = model.graph.inputs()[index]->type.shape;
    for (size_t axis = 0; port.dimensions && shape && axis < shape->size(); ++axis) {
      Port::Dimension& dimension = (*port.dimensions)[axis];
      if (const std::optional<int64_t> size = fixed_size(dimension, fixed)) {
        require(dimension.size < 0 || dimension.size == *size,
                "cannot fix axis {} of input \"{}\" at {}: the model has {}", axis, port.name,
                *size, dimension.size);
        dimension = {.size = *size};
        (*shape)[axis] = *size;
        if (port.default_value) {
          check_input(port, port.default_value);
        }
      }
    }
  }
}

void complete_outputs(Model& model) {
  auto input_names = names_among_inputs(model);
  for (size_t index = 0; index < model.outputs.size(); ++index) {
    Port& port = model.outputs[index];
    const Type& type = model.graph.outputs()[index]->type;
    if (port.spelling.empty() || (port.type.is_tensor() && type.is_tensor())) {
      const std::string tensor = text("tensor({})", element_info(type.element).onnx_name);
      const std::string held = type.kind == Kind::kSequence ? text("seq({})", tensor) : tensor;
      port.spelling = type.is_optional ? text("optional({})", held) : held;
      port.type = {type.element, std::nullopt, type.kind, type.is_optional};
    }
    if (!type.shape) {
      continue;
    }
    if (!port.dimensions || port.dimensions->size() != type.shape->size()) {
      port.dimensions.emplace(type.shape->size());
    }
    for (size_t axis = 0; axis < type.shape->size(); ++axis) {
      const Dim& size = (*type.shape)[axis];
      Port::Dimension& dimension = (*port.dimensions)[axis];
      if (size.is_known()) {
        dimension = {.size = size.value()};
      } else if (dimension.size < 0 && dimension.name.empty()) {
        dimension.name = input_names[size.key()];
      }
    }
  }
}

void check_input(const Port& port, const Datum& datum) {
  if (datum.kind() == Kind::kNone && port.type.is_optional) {
    return;
  }
  require(datum.kind() == port.type.kind, "input \"{}\" is {}, but the model takes {}", port.name,
          datum.kind(), port.spelling);
  check_elements(port, datum);
  if (datum.kind() != Kind::kTensor || !port.dimensions) {
    return;
  }
  const Shape& shape = datum.tensor().shape();
  const auto fits = [](int64_t size, const Port::Dimension& dimension) {
    return dimension.size < 0 || dimension.size == size;
  };
  if (!std::ranges::equal(shape, *port.dimensions, fits)) {
    fail(ErrorCode::kInvalidArgument, "input \"{}\" has shape {}, but the model takes {}",
         port.name, shape, describe(*port.dimensions));
  }
}

}  // namespace ferrule
