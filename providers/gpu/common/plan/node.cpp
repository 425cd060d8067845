#include "plan/node.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "common/failure.h"
#include "plan/lowering.h"

namespace ferrule::gpu {
namespace {

template <typename T, typename Stored>
std::vector<T> read_as(const HostValue& value) {
  const auto* first = static_cast<const Stored*>(value.data);
  return std::vector<T>(first, first + value.bytes / sizeof(Stored));
}

template <typename T>
std::vector<T> read_numbers(const HostValue& value) {
  if (value.data != nullptr) {
    switch (value.element_type) {
      case FERRULE_INT32: return read_as<T, int32_t>(value);
      case FERRULE_INT64: return read_as<T, int64_t>(value);
      case FERRULE_FLOAT32: return read_as<T, float>(value);
      default: break;
    }
  }
  throw Failure(FERRULE_UNSUPPORTED, "it needs int32, int64 or float32 for what gives sizes");
}

}  // namespace

void decline(std::string_view reason) {
  throw Failure(FERRULE_UNSUPPORTED, "{}", reason);
}

const ferrule_attribute* Attributes::find(std::string_view name) const {
  return read_.emplace_back(find_attribute(node_, name));
}

int64_t Attributes::integer(std::string_view name, int64_t fallback) const {
  const ferrule_attribute* found = find(name);
  return found != nullptr && found->type == FERRULE_ATTRIBUTE_INT ? found->ints[0] : fallback;
}

bool Attributes::flag(std::string_view name, bool fallback) const {
  return integer(name, fallback ? 1 : 0) != 0;
}

float Attributes::real(std::string_view name, float fallback) const {
  const ferrule_attribute* found = find(name);
  if (found == nullptr) {
    return fallback;
  }
  decline_unless(found->type == FERRULE_ATTRIBUTE_FLOAT, "an attribute should be a float");
  return found->floats[0];
}

std::string_view Attributes::string(std::string_view name) const {
  const ferrule_attribute* found = find(name);
  return found != nullptr && found->type == FERRULE_ATTRIBUTE_STRING ? found->strings[0] : "";
}

std::vector<int64_t> Attributes::integers(std::string_view name) const {
  const ferrule_attribute* found = find(name);
  if (found == nullptr || found->ints == nullptr) {
    return {};
  }
  return {found->ints, found->ints + found->count};
}

const HostValue* Attributes::tensor(std::string_view name) const {
  const ferrule_attribute* found = find(name);
  return found != nullptr ? found->tensor : nullptr;
}

size_t Attributes::position_among(std::string_view name,
                                  std::initializer_list<std::string_view> options) const {
  const std::string_view given = string(name);
  const auto* found = given.empty() ? options.begin() : std::ranges::find(options, given);
  if (found == options.end()) {
    throw Failure(FERRULE_UNSUPPORTED, "it has no kernel for {} \"{}\"", name, given);
  }
  return found - options.begin();
}

void Attributes::ignore(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    find(name);
  }
}

void Attributes::require_all_read() const {
  for (const ferrule_attribute* attribute : std::span(node_.attributes, node_.attribute_count)) {
    if (std::ranges::count(read_, attribute) == 0) {
      throw Failure(FERRULE_UNSUPPORTED, "it does not know the attribute \"{}\"", attribute->name);
    }
  }
}

Node::Node(Lowering& lowering, const HostNode& node)
    : lowering_(lowering), node_(node), attributes_(node) {}

Planner& Node::planner() const {
  return lowering_.planner();
}

bool Node::has_input(size_t position) const {
  return input_of(lowering_.graph(), node_, position) != nullptr;
}

Operand Node::input(size_t position) const {
  return lowering_.operand(node_.inputs[position]);
}

std::optional<Operand> Node::optional_input(size_t position) const {
  return has_input(position) ? std::optional(input(position)) : std::nullopt;
}

template <typename T>
Late<T> Node::late(size_t position) const {
  const HostValue* value = input_of(lowering_.graph(), node_, position);
  if (value != nullptr && value->data == nullptr) {
    return [index = node_.inputs[position]](const Binding& binding) {
      return read_numbers<T>(binding[index]);
    };
  }
  return [numbers = value != nullptr ? read_numbers<T>(*value) : std::vector<T>()](const Binding&) {
    return numbers;
  };
}

template Late<int64_t> Node::late(size_t position) const;
template Late<double> Node::late(size_t position) const;

bool Node::has_output(size_t position) const {
  return position < node_.output_count && node_.outputs[position] != FERRULE_NO_VALUE;
}

Element Node::element(size_t output) const {
  decline_unless(has_output(output), "it needs the node's first outputs");
  return lowering_.graph().values[node_.outputs[output]]->element_type;
}

Shape Node::shape(size_t output) const {
  decline_unless(has_output(output), "it needs the node's first outputs");
  return lowering_.shape(node_.outputs[output]);
}

void Node::set_output(const Operand& operand, size_t position) const {
  if (has_output(position)) {
    lowering_.define(node_.outputs[position], operand);
  }
}

Operand Node::stored_output(size_t position) const {
  const Element type = element(position);
  return {type, shape(position), lowering_.memory_for(node_.outputs[position])};
}

void Node::derive(std::vector<Operand> sources, Operand::Formula formula,
                  Recipe::Alignment alignment) const {
  set_output(
      planner().derive({element(), shape(), std::move(sources), std::move(formula), alignment}));
}

void Node::view(std::vector<Operand> sources, Operand::Formula formula,
                Recipe::Alignment alignment) const {
  set_output(planner().derive(
      {element(), shape(), std::move(sources), std::move(formula), alignment, true}));
}

Fault Node::fault(std::string_view message) const {
  return planner().add_fault(fmt::format("{}: {}", node_.label, message));
}

Operand repeated(Planner& planner, const HostValue& value, Shape shape) {
  const Element element = value.element_type;
  std::array<uint32_t, 2> words{};
  std::memcpy(words.data(), value.data, bytes_of(element));
  const auto formula = [=](const Index&) {
    const auto word_at = [&](Expr word) { return Expr::uniform(words[word.literal() == 1]); };
    return decode(element, word_at, 0);
  };
  return planner.derive({element, std::move(shape), {}, formula, Recipe::kNone, true});
}

Operand float_input(const Node& node, size_t position) {
  Operand input = node.input(position);
  decline_unless(input.type() == Type::kF32, "it has the operator only for floats");
  return input;
}

int64_t fixed_size(const Size& size, std::string_view what) {
  if (!size.known()) {
    throw Failure(FERRULE_UNSUPPORTED, "{} is not known before it runs", what);
  }
  return *size.known();
}

std::vector<Operand> given(std::initializer_list<std::optional<Operand>> operands) {
  std::vector<Operand> present;
  for (const std::optional<Operand>& operand : operands) {
    if (operand) {
      present.push_back(*operand);
    }
  }
  return present;
}

}  // namespace ferrule::gpu
