#include "cli/inputs/sample_shapes.h"

#include <algorithm>

#include "cli/core/arguments.h"
#include "cli/core/failure.h"
#include "cli/core/model.h"
#include "cli/core/text.h"
#include "cli/formats/elements.h"

namespace ferrule::cli {
namespace {

constexpr int64_t kUsualTokens = 128;
constexpr int64_t kUsualSide = 224;

std::string dimension_name(const ferrule_port& port, int64_t axis) {
  return port.dimension_names[axis] == nullptr ? "" : port.dimension_names[axis];
}

bool has_dimension(const ferrule_port& port, const std::string& name) {
  for (int64_t axis = 0; axis < port.rank; ++axis) {
    if (dimension_name(port, axis) == name) {
      return true;
    }
  }
  return false;
}

int64_t usual_size(const ferrule_port& port, int64_t axis) {
  const std::string name = dimension_name(port, axis);
  if (mentions(name, {"batch"})) {
    return 1;
  }
  if (mentions(port.name, {"past"})) {
    return axis == 0 ? 1 : 0;  // A decoder reads its prompt with an empty cache.
  }
  if (mentions(name, {"seq", "token", "length"})) {
    return kUsualTokens;
  }
  if (axis == 0) {
    return 1;
  }
  if (port.rank == 4) {
    const bool channels_last = port.shape[3] >= 1 && port.shape[3] <= 4;
    const bool channels =
        mentions(name, {"channel"}) || (axis == 1 && !channels_last && !mentions(name, {"height"}));
    return channels ? 3 : kUsualSide;
  }
  return port.rank == 2 && is_integer(port.element_type) ? kUsualTokens : 1;
}

ShapeRequest parse_shape_request(const std::string& text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string::npos || equals == 0) {
    fail_usage("\"{}\" is not INPUT=1x128 or DIMENSION=8", text);
  }
  return {text.substr(0, equals), parse_sizes(text.substr(equals + 1))};
}

}  // namespace

Option shape_option(std::vector<ShapeRequest>& requests) {
  return {"--shape", "NAME=1x128", "An input's shape or a dimension's size; may be repeated",
          [&](const std::string& text) { requests.push_back(parse_shape_request(text)); },
          Option::kRepeated};
}

SampleShapes::SampleShapes(Inputs& inputs, const std::vector<ShapeRequest>& requests) {
  const std::span<Input> all = inputs.all();
  for (const ShapeRequest& request : requests) {
    const auto has_it = [&](const Input& input) { return has_dimension(input.port, request.name); };
    if (Input* input = inputs.find(request.name)) {
      if (input->value) {
        fail_usage("--shape: input \"{}\" has the shape of {}", request.name, input->origin);
      }
      input->required = true;
      learn(input->port, request.sizes);
    } else if (std::none_of(all.begin(), all.end(), has_it)) {
      fail("--shape: the model has no input or dimension \"{}\". {}", request.name, inputs.list());
    } else if (request.sizes.size() != 1) {
      fail_usage("--shape: \"{}\" is a dimension, so it takes one size", request.name);
    } else {
      dimensions_[request.name] = request.sizes[0];
    }
  }
  for (const Input& input : all) {
    if (input.value && input.value.is_tensor()) {
      learn(input.port, input.value.shape());
    }
  }
}

std::vector<int64_t> SampleShapes::shape_for(const ferrule_port& port) {
  for (auto known = known_.rbegin(); known != known_.rend(); ++known) {
    if (std::string_view(known->port.name) == port.name) {
      return known->shape;
    }
  }
  if (port.rank < 0) {
    fail("the model does not give the rank of input \"{0}\"; add --shape {0}=SIZES", port.name);
  }
  std::vector<int64_t> shape(port.shape, port.shape + port.rank);
  for (int64_t axis = 0; axis < port.rank; ++axis) {
    const std::string name = dimension_name(port, axis);
    if (shape[axis] < 0) {
      const int64_t size = free_size(port, axis);
      shape[axis] = name.empty() ? size : dimensions_.try_emplace(name, size).first->second;
    }
  }
  return shape;
}

void SampleShapes::learn(const ferrule_port& port, std::span<const int64_t> shape) {
  if (port.rank >= 0 && port.rank != std::ssize(shape)) {
    fail("input \"{}\" is given shape {}, but the model takes {}", port.name, format_shape(shape),
         describe_port(port));
  }
  known_.push_back({port, {shape.begin(), shape.end()}});
  for (int64_t axis = 0; axis < port.rank; ++axis) {
    dimensions_.try_emplace(dimension_name(port, axis), shape[axis]);
  }
}

/// Some exporters give a mask and its token ids unrelated dimension names, or none.
int64_t SampleShapes::free_size(const ferrule_port& port, int64_t axis) const {
  for (const Known& known : known_) {
    if (known.port.rank == port.rank && known.port.element_type == port.element_type &&
        known.port.shape[axis] < 0) {
      return known.shape[axis];
    }
  }
  return usual_size(port, axis);
}

}  // namespace ferrule::cli
