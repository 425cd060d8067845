#include "cli/inputs/sample_values.h"

#include <functional>
#include <random>

#include "cli/core/arguments.h"
#include "cli/core/failure.h"
#include "cli/core/model.h"
#include "cli/core/text.h"
#include "cli/formats/elements.h"

namespace ferrule::cli {
namespace {

/// Token ids are below the size of any real vocabulary, and above the usual padding ids.
constexpr uint64_t kFirstToken = 2;
constexpr uint64_t kTokens = 8;

/// The rule that gives the element at an index. The standard fixes the engine's output, but not
/// that of its distributions.
std::function<Number(size_t)> element_rule(const ferrule_port& port, size_t row_length,
                                           std::mt19937_64& random) {
  const auto always = [](uint64_t value) { return [value](size_t) { return Number(value); }; };
  if (mentions(port.name, {"mask"})) {
    return always(1);
  }
  if (is_floating(port.element_type)) {
    return [&](size_t) { return static_cast<double>((random() >> 40) + 1) * 0x1p-24; };
  }
  if (port.element_type == FERRULE_BOOL || mentions(port.name, {"type", "segment"})) {
    return always(0);
  }
  if (port.element_type == FERRULE_UINT8 || port.element_type == FERRULE_INT8) {
    const int64_t least = port.element_type == FERRULE_INT8 ? INT8_MIN : 0;
    return [&, least](size_t) { return least + static_cast<int64_t>(random() % 256); };
  }
  if (mentions(port.name, {"position"})) {
    return [row_length](size_t index) { return uint64_t{index % row_length}; };
  }
  if (mentions(port.name, {"ids", "token"})) {
    return [&](size_t) { return uint64_t{kFirstToken + random() % kTokens}; };
  }
  return always(1);  // Valid as a count, a divisor, and nearly always as an index.
}

Value make_up(const ferrule_port& port, const std::vector<int64_t>& shape,
              std::mt19937_64& random) {
  Value tensor = Value::tensor(port.element_type, shape);
  if (port.element_type == FERRULE_STRING) {
    return Value::strings(shape, std::vector<std::string>(tensor.element_count(), "text"));
  }
  const auto rule = element_rule(port, shape.empty() ? 1 : shape.back(), random);
  for (size_t i = 0; i < tensor.element_count(); ++i) {
    set_element(tensor, i, rule(i));
  }
  return tensor;
}

}  // namespace

Option seed_option(int64_t& seed) {
  return {"-s,--seed", "N", "Seeds the made-up inputs (default: 0)",
          set_integer(seed, 0, INT64_MAX)};
}

void make_up_missing_inputs(Inputs& inputs, const std::vector<ShapeRequest>& requests,
                            uint64_t seed) {
  SampleShapes shapes(inputs, requests);
  std::mt19937_64 random(seed);
  for (Input& input : inputs.all()) {
    if (input.value || !input.required) {
      continue;
    }
    const ferrule_port& port = input.port;
    if (port.kind != FERRULE_VALUE_TENSOR || is_complex(port.element_type)) {
      fail("input \"{0}\" is a {1}, which cannot be made up; give it as {0}=FILE", port.name,
           describe_port(port));
    }
    const std::vector<int64_t> shape = shapes.shape_for(port);
    input.value = within(fmt::format("input \"{}\"", port.name),
                         [&] { return make_up(port, shape, random); });
  }
}

}  // namespace ferrule::cli
