#include "offload/bounds.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.h"
#include "graph/dispatch.h"

namespace ferrule {
namespace {

/// Each is a compilation at load, and a copy of the weights on most devices.
constexpr size_t kMostCombinations = 256;

std::span<const Port::Dimension> declared_axes(const Port& port) {
  return port.dimensions ? std::span(*port.dimensions) : std::span<const Port::Dimension>();
}

std::vector<Bounds::Axis> axes_named(std::span<const Port> inputs, const std::string& name) {
  std::vector<Bounds::Axis> axes;
  for (size_t input = 0; input < inputs.size(); ++input) {
    const std::span<const Port::Dimension> declared = declared_axes(inputs[input]);
    for (size_t axis = 0; axis < declared.size(); ++axis) {
      if (declared[axis].size < 0 && declared[axis].name == name) {
        axes.push_back({input, axis});
      }
    }
  }
  return axes;
}

[[noreturn]] void fail_unknown_name(const SizeItem& item, std::span<const Port> inputs) {
  std::vector<std::string> dimensions;
  std::vector<std::string> names;
  for (const Port& input : inputs) {
    names.push_back(input.name);
    for (const Port::Dimension& axis : declared_axes(input)) {
      if (!axis.name.empty() && std::ranges::count(dimensions, axis.name) == 0) {
        dimensions.push_back(axis.name);
      }
    }
  }
  fail(ErrorCode::kInvalidArgument,
       "{} names no free dimension and no input. The dimensions are {}, and the inputs {}",
       item.quoted, quoted_list(dimensions), quoted_list(names));
}

bool can_hold(ElementType element, double value) {
  bool fits = kFloats.has(element) || kNarrowFloats.has(element);
  if ((kIntegers | kBools).has(element)) {
    dispatch<kIntegers | kBools>(element, [&]<typename T>() {
      fits = value == std::floor(value) && value >= std::numeric_limits<T>::lowest() &&
             value < static_cast<double>(std::numeric_limits<T>::max()) + 1;
    });
  }
  return fits;
}

}  // namespace

Bounds::Bounds(const PlacementOptions& options, std::span<const Port> inputs)
    : inputs_(inputs), pad_values_(inputs.size()) {
  for (const SizeItem& item : options.buckets) {
    add(item, false);
  }
  for (const SizeItem& item : options.max_shapes) {
    add(item, true);
  }
  for (const auto& [input, value] : options.pad_values) {
    vouch(input, value);
  }
  size_t combinations = 1;
  for (const Dimension& dimension : dimensions_) {
    combinations *= dimension.buckets.size();
    require(combinations <= kMostCombinations, "buckets: there are more than {} combinations",
            kMostCombinations);
  }
}

void Bounds::add(const SizeItem& item, bool is_bound) {
  const auto sizes_at = [&](size_t axis, size_t rank) {
    std::vector<int64_t> sizes;
    for (const std::vector<int64_t>& choice : item.choices) {
      require(choice.size() == rank, "{} should give {}", item.quoted,
              rank == 1 ? "one size" : text("{} sizes, joined by x", rank));
      sizes.push_back(choice[axis]);
    }
    return sizes;
  };
  const auto input = std::ranges::find(inputs_, item.name, &Port::name);
  const std::vector<Axis> named = axes_named(inputs_, item.name);
  if (!named.empty() && (input == inputs_.end() || item.choices[0].size() == 1)) {
    add_sizes(item, named[0], sizes_at(0, 1), is_bound);
    return;
  }
  if (input == inputs_.end()) {
    fail_unknown_name(item, inputs_);
  }
  const std::span<const Port::Dimension> declared = declared_axes(*input);
  require(!declared.empty(), "{}: the model declares no axes for that input", item.quoted);
  for (size_t axis = 0; axis < declared.size(); ++axis) {
    std::vector<int64_t> sizes = sizes_at(axis, declared.size());
    if (declared[axis].size < 0) {
      const auto index = static_cast<size_t>(input - inputs_.begin());
      add_sizes(item, {index, axis}, std::move(sizes), is_bound);
    } else {
      require(std::ranges::count(sizes, declared[axis].size) == std::ssize(sizes),
              "{}: the model fixes axis {} at {}", item.quoted, axis, declared[axis].size);
    }
  }
}

void Bounds::add_sizes(const SizeItem& item, Axis axis, std::vector<int64_t> sizes, bool is_bound) {
  const Port& port = inputs_[axis.input];
  const std::string& declared = (*port.dimensions)[axis.axis].name;
  const std::string name = declared.empty() ? text("{}[{}]", port.name, axis.axis) : declared;
  auto dimension = std::ranges::find(dimensions_, name, &Dimension::name);
  if (dimension == dimensions_.end()) {
    dimension = dimensions_.insert(
        dimension, {name, declared.empty() ? std::vector{axis} : axes_named(inputs_, name)});
  }
  std::vector<int64_t>& buckets = dimension->buckets;
  require(!is_bound || buckets.empty() || buckets.back() <= sizes[0],
          "{}: \"{}\" is also given the larger size {}", item.quoted, name,
          buckets.empty() ? 0 : buckets.back());
  buckets.insert(buckets.end(), sizes.begin(), sizes.end());
  std::ranges::sort(buckets);
  buckets.erase(std::unique(buckets.begin(), buckets.end()), buckets.end());
}

void Bounds::vouch(const std::string& input, double value) {
  const auto port = std::ranges::find(inputs_, input, &Port::name);
  require(port != inputs_.end(), "pad_values: the model has no input \"{}\"", input);
  require(can_hold(port->type.element, value), "pad_values: \"{}\" is of {}, which cannot hold {}",
          input, port->type.element, value);
  const auto index = static_cast<size_t>(port - inputs_.begin());
  pad_values_[index] = value;
  bool is_bounded = false;
  for (Dimension& dimension : dimensions_) {
    if (std::ranges::count(dimension.axes, index, &Axis::input) > 0) {
      is_bounded = dimension.is_vouched_for = true;
    }
  }
  require(is_bounded, "pad_values: no axis of \"{}\" is in max_shapes or buckets", input);
}

InputShapes Bounds::largest(std::span<const Port> inputs, int64_t guess) const {
  InputShapes shapes(inputs.size());
  for (size_t input = 0; input < inputs.size(); ++input) {
    if (inputs[input].dimensions) {
      Shape& shape = shapes[input].emplace();
      for (const Port::Dimension& axis : *inputs[input].dimensions) {
        shape.push_back(axis.size >= 0 ? axis.size : guess);
      }
    }
  }
  for (const Dimension& dimension : dimensions_) {
    set(shapes, dimension, dimension.buckets.back());
  }
  for (std::optional<Shape>& shape : shapes) {
    if (shape && std::ranges::count(*shape, -1) > 0) {
      shape.reset();
    }
  }
  return shapes;
}

std::vector<InputShapes> Bounds::combinations(std::span<const Port> inputs) const {
  std::vector<InputShapes> all = {largest(inputs)};
  for (const Dimension& dimension : dimensions_) {
    for (const InputShapes& shapes : std::exchange(all, {})) {
      for (const int64_t bucket : dimension.buckets) {
        set(all.emplace_back(shapes), dimension, bucket);
      }
    }
  }
  return all;
}

void Bounds::check(const InputShapes& shapes) const {
  for (const Dimension& dimension : dimensions_) {
    for (const auto [input, axis] : dimension.axes) {
      if (const std::optional<Shape>& shape = shapes[input]) {
        require((*shape)[axis] <= dimension.buckets.back(),
                "input \"{}\" has shape {}, so {} is {}, but its bound is {}. Raise max_shapes",
                inputs_[input].name, *shape, dimension.name, (*shape)[axis],
                dimension.buckets.back());
      }
    }
  }
}

void Bounds::set(InputShapes& shapes, const Dimension& dimension, int64_t size) {
  for (const auto [input, axis] : dimension.axes) {
    if (shapes[input]) {
      (*shapes[input])[axis] = size;
    }
  }
}

void Bounds::raise(InputShapes& shapes, const Dimension& dimension) {
  for (const auto [input, axis] : dimension.axes) {
    if (shapes[input]) {
      int64_t& size = (*shapes[input])[axis];
      size = *std::ranges::lower_bound(dimension.buckets, size);
    }
  }
}

}  // namespace ferrule
