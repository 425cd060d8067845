#include "runtime/fingerprint.h"

#include "base/format.h"
#include "graph/copy.h"
#include "provider/weight_store.h"

namespace ferrule {
namespace {

std::string hash_of(const Tensor& tensor, Team& team) {
  if (tensor.element() != ElementType::kString) {
    return text("{}{}{}", tensor.element(), tensor.shape(),
                tensor ? content_hash({tensor.raw(), tensor.bytes()}, team) : "");
  }
  std::string joined;
  for (const StringElement& element : tensor.elements<StringElement>()) {
    joined += text("{}:{}", element.size, element.view());
  }
  return joined;
}

std::string hash_of(const Attribute& attribute, Team& team) {
  const auto spell = [&]<typename T>(const T& value) -> std::string {
    if constexpr (std::is_same_v<T, Tensor>) {
      return hash_of(value, team);
    } else if constexpr (std::is_same_v<T, Type>) {
      return to_string(value.element);
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      return hash_of(Tensor::of_strings(value, {std::ssize(value)}), team);
    } else if constexpr (requires { value.data(); }) {
      return content_hash(std::as_bytes(std::span(value)), team);
    } else {
      return text("{}", value);
    }
  };
  return attribute.name + "=" + std::visit(spell, attribute.data);
}

}  // namespace

std::string fingerprint(Model& model, Team& team) {
  std::string account;
  const auto add_edges = [&](const Values& values) {
    for (const Value* value : values) {
      account += value != nullptr ? text(" {}", value->id()) : " -";
    }
    account += ";";
  };
  for (const Port& input : model.inputs) {
    account += text("{} {} {};", input.name, input.spelling, hash_of(input.default_value, team));
  }
  for_each_graph(model.graph, [&](const Graph& graph) {
    for (size_t id = 0; id < graph.value_count(); ++id) {
      team.check_cancelled();
      const Value& value = *graph.value(id);
      account += text("{} {} {};", value.name, value.type.shape.value_or(Dims()),
                      hash_of(value.constant, team));
    }
    for (const Node& node : graph.nodes()) {
      team.check_cancelled();
      account += text("{} {}", node.op, node.opset);
      for (const Attribute& attribute : node.attributes.all()) {
        account += hash_of(attribute, team);
      }
      add_edges(node.inputs());
      add_edges(node.outputs());
    }
    add_edges(graph.outputs());
  });
  return content_hash(std::as_bytes(std::span(account)), team);
}

}  // namespace ferrule
