#include "mutator/model_mutator.h"

#include <bit>
#include <iterator>
#include <map>
#include <utility>

#include "mutator/dice.h"
#include "mutator/message.h"
#include "mutator/tensors.h"

namespace ferrule::fuzz {
namespace {

/// Some of the nodes met so far, by operator: the mutator's only knowledge of operators.
std::map<std::string, std::vector<Field>> specimens;

void keep_specimen(Field& model, Dice& dice) {
  constexpr size_t kMostOperators = 1000;
  constexpr size_t kMostOfOne = 24;
  Field* node = dice.pick(model.collect(Form::kNode));
  if (node == nullptr || specimens.size() > kMostOperators) {
    return;
  }
  std::vector<Field>& kept = specimens[node->text(kOpType)];
  (kept.size() < kMostOfOne ? kept.emplace_back() : kept[dice.below(kept.size())]) = *node;
}

void change_number(Field& field, Dice& dice) {
  if (field.form == Form::kFixed32) {
    field.number = std::bit_cast<uint32_t>(static_cast<float>(dice.real()));
  } else {
    field.number = dice.integer_near(static_cast<int64_t>(field.number));
  }
}

void change_any_number(Field& model, Dice& dice) {
  if (Field* field = dice.pick(model.collect(Form::kVarint))) {
    change_number(*field, dice);
  }
}

void change_attribute(Field& model, Dice& dice) {
  constexpr uint32_t kAttributeType = 20;
  Field* attribute = dice.pick(model.collect(Form::kAttribute));
  if (attribute == nullptr) {
    return;
  }
  std::vector<Field*> numbers;
  for (Field& field : attribute->fields) {
    if (field.form < Form::kBytes && field.tag != kAttributeType) {
      numbers.push_back(&field);
    }
  }
  if (Field* chosen = dice.pick(numbers)) {
    change_number(*chosen, dice);
    for (Field* other : dice.one_in(4) ? numbers : std::vector<Field*>()) {
      other->number = chosen->number;
    }
  }
}

void change_opset(Field& model, Dice& dice) {
  if (Field* opset = dice.pick(model.collect(Form::kOpset))) {
    opset->set(integer_field(2, 1 + dice.below(30)));
  }
}

void drop_or_repeat_field(Field& model, Dice& dice) {
  constexpr Form kForms[] = {Form::kNode,  Form::kNode,  Form::kAttribute, Form::kAttribute,
                             Form::kGraph, Form::kShape, Form::kFunction,  Form::kTensor};
  Field* message = dice.pick(model.collect(kForms[dice.below(std::size(kForms))]));
  if (message == nullptr || message->fields.empty()) {
    return;
  }
  const auto place = message->fields.begin() + dice.below(message->fields.size());
  if (dice.one_in(2)) {
    message->fields.erase(place);
  } else {
    message->fields.insert(place, Field(*place));
  }
}

/// The name of an initializer, or of a node's output.
std::string some_value(Field& model, Dice& dice) {
  const bool is_tensor = dice.one_in(2);
  Field* source = dice.pick(model.collect(is_tensor ? Form::kTensor : Form::kNode));
  return source != nullptr ? source->text(is_tensor ? uint32_t{kTensorName} : kOutput) : "";
}

void rewire(Field& model, Dice& dice) {
  Field* node = dice.pick(model.collect(Form::kNode));
  if (node == nullptr) {
    return;
  }
  const std::string name = dice.one_in(4) ? "" : some_value(model, dice);
  if (Field* input = dice.pick(node->find_all(kInput)); input != nullptr && !dice.one_in(3)) {
    input->bytes = name;
  } else {
    node->fields.push_back(bytes_field(kInput, name));
  }
}

/// Adds an output to a node, or leaves one out and has the model do without it.
void change_outputs(Field& model, Dice& dice) {
  Field* graph = model.find(kModelGraph);
  Field* node = graph != nullptr ? dice.pick(graph->find_all(kGraphNode)) : nullptr;
  if (node == nullptr) {
    return;
  }
  if (Field* output = dice.pick(node->find_all(kOutput)); output != nullptr && dice.one_in(2)) {
    const std::string name = std::exchange(output->bytes, "");
    std::erase_if(graph->fields, [&](Field& field) {
      return field.tag == kGraphOutput && field.text(kName) == name;
    });
  } else {
    const std::string name = "o" + std::to_string(dice.below(1000));
    node->fields.push_back(bytes_field(kOutput, name));
    graph->fields.push_back(
        message_field(kGraphOutput, Form::kValueInfo, {bytes_field(kName, name)}));
  }
}

/// Gives a node an attribute that another of its operator had, or makes it another operator.
void imitate_specimen(Field& model, Dice& dice) {
  Field* node = dice.pick(model.collect(Form::kNode));
  if (node == nullptr || specimens.empty()) {
    return;
  }
  auto kept = specimens.find(node->text(kOpType));
  if (kept == specimens.end() || dice.one_in(4)) {
    kept = std::next(specimens.begin(), dice.below(specimens.size()));
  }
  Field& specimen = kept->second[dice.below(kept->second.size())];
  std::vector<Field*> attributes = specimen.find_all(kAttribute);
  if (kept->first != node->text(kOpType)) {
    node->set(bytes_field(kOpType, kept->first));
    node->set(bytes_field(kDomain, specimen.text(kDomain)));
    node->erase_all(kAttribute);
  } else if (Field* attribute = dice.pick(attributes)) {
    attributes = {attribute};
    std::erase_if(node->fields, [&](Field& field) {
      return field.tag == kAttribute && field.text(kName) == attribute->text(kName);
    });
  }
  for (const Field* attribute : attributes) {
    node->fields.push_back(*attribute);
  }
}

/// A mutation that is listed twice is made twice as often.
constexpr void (*kMutations[])(Field&, Dice&) = {
    change_attribute,    change_attribute,   change_attribute,       change_element,
    change_element,      change_element,     change_shape,           change_shape,
    change_element_type, change_declaration, change_size_throughout, change_size_throughout,
    change_any_number,   change_opset,       drop_or_repeat_field,   rewire,
    change_outputs,      imitate_specimen,   imitate_specimen,
};

/// Calls `visit` on the name of every value, where it is defined and where it is read.
void for_each_name(Field& model, const std::function<void(std::string&)>& visit) {
  constexpr std::pair<Form, uint32_t> kPlaces[] = {{Form::kNode, kInput},
                                                   {Form::kNode, kOutput},
                                                   {Form::kTensor, kTensorName},
                                                   {Form::kValueInfo, kName}};
  for (const auto& [form, tag] : kPlaces) {
    for (Field* message : model.collect(form)) {
      for (Field* name : message->find_all(tag)) {
        visit(name->bytes);
      }
    }
  }
}

}  // namespace

std::string mutate_model(std::string_view bytes, unsigned seed,
                         const std::function<void(std::string&)>& scramble) {
  Dice dice(seed);
  std::optional<Field> model = decode_model(bytes);
  if (!model) {
    return std::string(bytes);
  }
  keep_specimen(*model, dice);
  // The text in attributes and tensors: modes, equations, patterns.
  Field* holder = dice.pick(model->collect(dice.one_in(3) ? Form::kTensor : Form::kAttribute));
  Field* text = holder != nullptr ? dice.pick(holder->collect(Form::kBytes)) : nullptr;
  if (text != nullptr && text->tag != kName && text->tag != kTensorName && dice.one_in(6)) {
    scramble(text->bytes);
    return encode(*model);
  }
  std::string mutant(bytes);
  for (int attempt = 0; attempt < 20 && (mutant == bytes || dice.one_in(4)); ++attempt) {
    kMutations[dice.below(std::size(kMutations))](*model, dice);
    mutant = encode(*model);
  }
  return mutant;
}

std::string chain_models(std::string_view first, std::string_view second, unsigned seed) {
  Dice dice(seed);
  std::optional<Field> model = decode_model(first);
  std::optional<Field> sequel = decode_model(second);
  Field* graph = model ? model->find(kModelGraph) : nullptr;
  Field* more = sequel ? sequel->find(kModelGraph) : nullptr;
  if (graph == nullptr || more == nullptr) {
    return std::string(first);
  }
  const std::string suffix = "/" + std::to_string(dice.below(100));
  for_each_name(*more, [&](std::string& name) { name += name.empty() ? "" : suffix; });
  Field* result = dice.pick(graph->find_all(kGraphOutput));
  Field* node = more->find(kGraphNode);
  if (result != nullptr && node != nullptr && node->find(kInput) != nullptr) {
    Field* input = dice.one_in(3) ? dice.pick(node->find_all(kInput)) : node->find(kInput);
    input->bytes = result->text(kName);
    graph->erase_all(kGraphOutput);
  }
  graph->fields.insert(graph->fields.end(), more->fields.begin(), more->fields.end());
  return encode(*model);
}

}  // namespace ferrule::fuzz
