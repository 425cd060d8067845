#include "diagnose/verify/anatomy.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>

#include "graph/copy.h"
#include "onnx/writer.h"
#include "ops/operator.h"
#include "runtime/reading.h"

namespace ferrule::verification {
namespace {

/// Makes outputs of the results that pass from one node of the file to another and whose names are
/// their own, since only outputs can be followed through preparation. Returns their names.
std::vector<std::string> expose_results(Graph& graph, std::set<std::string>& all_names) {
  std::map<std::string, size_t> uses;
  for (size_t id = 0; id < graph.value_count(); ++id) {
    ++uses[graph.value(id)->name];
    all_names.insert(graph.value(id)->name);
  }
  std::vector<std::string> names;
  for (const Node& node : graph.nodes()) {
    const auto is_another = [&](const Node* reader) {
      return reader->origins.front().index != node.origins.front().index;
    };
    for (Value* value : node.outputs()) {
      if (value != nullptr && !value->name.empty() && uses[value->name] == 1 &&
          std::ranges::any_of(value->readers(), is_another)) {
        graph.add_output(value);
        names.push_back(value->name);
      }
    }
  }
  return names;
}

/// The results that follow from weights alone. Exposing one would keep it from being folded away.
std::set<const Value*> constant_results(const Graph& graph) {
  std::set<const Value*> constants;
  const auto is_constant = [&](const Value* value) {
    return value == nullptr || value->constant || constants.contains(value);
  };
  for (const Node& node : graph.nodes()) {
    if (!node.spec->is(kRandom) && std::ranges::all_of(node.inputs(), is_constant)) {
      constants.insert(node.outputs().begin(), node.outputs().end());
    }
  }
  return constants;
}

}  // namespace

Anatomy::Anatomy(Source source, const SessionOptions& options, std::vector<std::string> outputs,
                 Team& team)
    : source_(std::move(source)) {
  source_.outputs = outputs;
  model_ = read_and_prepare(source_, options, team, [&](Model& as_read) {
    const std::vector<std::string> inner = expose_results(as_read.graph, all_names_);
    outputs.insert(outputs.end(), inner.begin(), inner.end());
  });
  find_units();
  name_tensors(outputs);
}

void Anatomy::find_units() {
  // The nodes of a function may be interleaved with others, so it is the last that counts.
  const std::list<Node>& nodes = model_.graph.nodes();
  std::set<size_t> seen;
  for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
    if (seen.insert(node->origins.front().index).second) {
      units_.push_back({node->origins.front()});
    }
  }
  std::reverse(units_.begin(), units_.end());
  for (const Unit& unit : units_) {
    units_by_file_node_.emplace(unit.origin.index, units_by_file_node_.size());
  }
}

void Anatomy::name_tensors(const std::vector<std::string>& names) {
  const Graph& graph = model_.graph;
  const std::set<const Value*> constants = constant_results(graph);
  for (size_t index = 0; index < graph.inputs().size(); ++index) {
    graph.inputs()[index]->name = model_.inputs[index].name;
    named_.insert(graph.inputs()[index]);
  }
  for (size_t index = 0; index < names.size(); ++index) {
    Value* value = graph.outputs()[index];
    const bool is_output = index < source_.outputs.size();
    if (is_output) {
      outputs_.insert(value);
    }
    if (value->producer() != nullptr && (is_output || !constants.contains(value)) &&
        named_.insert(value).second) {
      value->name = names[index];
      units_[unit_of(*value->producer())].tensors.push_back(names[index]);
    }
  }
}

Indices Anatomy::all() const {
  Indices indices(units_.size());
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

std::optional<size_t> Anatomy::unit_of(size_t file_node) const {
  while (model_.file_nodes[file_node].holder != FileNode::kMainGraph) {
    file_node = model_.file_nodes[file_node].holder;
  }
  const auto found = units_by_file_node_.find(file_node);
  return found != units_by_file_node_.end() ? std::optional(found->second) : std::nullopt;
}

Source Anatomy::exposing(const Indices& units) const {
  Source source = source_;
  for (const size_t unit : units) {
    for (const std::string& name : units_[unit].tensors) {
      if (std::ranges::count(source_.outputs, name) == 0) {
        source.outputs.push_back(name);
      }
    }
  }
  return source;
}

const Datum* Anatomy::find(const Value& value, const NamedData& known) const {
  const auto found = known.find(value.name);
  return named_.contains(&value) && found != known.end() ? &found->second : nullptr;
}

std::vector<const Node*> Anatomy::nodes_with_makers(Indices& units, const NamedData& known) const {
  std::set<size_t> members(units.begin(), units.end());
  std::vector<const Node*> nodes;
  for (size_t before = 0; before != members.size();) {
    before = members.size();
    nodes.clear();
    for (auto node = model_.graph.nodes().rbegin(); node != model_.graph.nodes().rend(); ++node) {
      if (!members.contains(unit_of(*node))) {
        continue;
      }
      nodes.push_back(&*node);
      for (const Value* input : node->inputs()) {
        if (input != nullptr && input->producer() != nullptr && find(*input, known) == nullptr) {
          members.insert(unit_of(*input->producer()));
        }
      }
    }
  }
  std::reverse(nodes.begin(), nodes.end());
  units.assign(members.begin(), members.end());
  return nodes;
}

Part Anatomy::cut(Indices units, const NamedData& known, bool fixes_sizes) const {
  const std::vector<const Node*> nodes = nodes_with_makers(units, known);
  const std::set<const Node*> members(nodes.begin(), nodes.end());
  const auto is_member = [&](const Node* node) { return members.contains(node); };
  std::vector<const Value*> results;
  for (const Node* node : nodes) {
    std::ranges::copy_if(node->outputs(), std::back_inserter(results), [&](const Value* value) {
      return named_.contains(value) &&
             (outputs_.contains(value) || !std::ranges::all_of(value->readers(), is_member));
    });
  }
  Part part{std::move(units)};
  if (results.empty()) {
    return part;
  }
  const Excerpt copy = excerpt(nodes, results, [&](const Value& value) -> Fact {
    if (is_member(value.producer())) {
      return {value.type};
    }
    const Datum* datum = find(value, known);
    if (datum == nullptr || !value.type.is_tensor()) {
      return value;
    }
    // No provider sees shape arithmetic, only what comes of it.
    return value.contents ? Fact::of(datum->tensor())
                          : Fact{fixes_sizes ? type_of(datum->tensor()) : value.type};
  });
  for (const Value* input : copy.graph.inputs()) {
    part.inputs[input->name] = known.at(input->name);
  }
  part.model = write_model(copy.graph);
  return part;
}

}  // namespace ferrule::verification
