#include "diagnose/explain.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <unordered_map>

#include "diagnose/explanation.h"
#include "ops/operator.h"
#include "runtime/segment.h"

namespace ferrule {
namespace {

/// For a free dimension that is neither given nor bounded: one item, of a size that most models
/// take.
constexpr int64_t kAssumedBatch = 1;
constexpr int64_t kAssumedSize = 128;

InputShapes shapes_to_explain(const CompiledModel& compiled,
                              std::span<const Session::Input> given) {
  const std::vector<Port>& ports = compiled.model().inputs;
  InputShapes shapes = Bounds().largest(ports, kAssumedSize);
  for (size_t index = 0; index < ports.size(); ++index) {
    if (ports[index].default_value) {
      shapes[index] = ports[index].default_value.shape();
    } else if (shapes[index] && !shapes[index]->empty() && (*ports[index].dimensions)[0].size < 0) {
      (*shapes[index])[0] = kAssumedBatch;
    }
  }
  for (const Offload& offload : compiled.lineup().offloads) {
    for (const Bounds::Dimension& dimension : offload.bounds.dimensions()) {
      Bounds::set(shapes, dimension, dimension.buckets.back());
    }
  }
  for (const Session::Input& input : given) {
    const auto port = std::ranges::find(ports, std::string_view(input.name), &Port::name);
    require(port != ports.end(), "the model has no input \"{}\"", input.name);
    check_input(*port, *input.datum);
    if (input.datum->kind() == Kind::kTensor) {
      shapes[port - ports.begin()] = input.datum->tensor().shape();
    }
  }
  return shapes;
}

Json list_of(const Shape& shape) {
  return std::vector<int64_t>(shape.begin(), shape.end());
}

class Explainer {
 public:
  Explainer(const CompiledModel& compiled, InputShapes shapes, bool shapes_were_given)
      : compiled_(compiled),
        file_nodes_(compiled.model().file_nodes),
        offloads_(compiled.lineup().offloads),
        shapes_(std::move(shapes)) {
    order_nodes();
    std::ranges::copy_if(
        compiled.segments(), std::back_inserter(stages_),
        [](const Segment* segment) { return !segment->partition().nodes.empty(); });
    for (size_t stage = 0; stage < stages_.size(); ++stage) {
      for (const Node* node : stages_[stage]->partition().nodes) {
        stage_of_[node] = stage;
      }
    }
    measure(shapes_were_given);
  }

  Json write() const {
    Json stages = Json::array();
    Json partitions = Json::array();
    Json nodes = Json::array();
    for (const size_t index : order_) {
      nodes.push_back(node_json(index));
    }
    for (const Segment* segment : stages_) {
      Json& stage = stages.emplace_back(stage_json(*segment));
      if (segment->offload() != Node::kNotOffloaded) {
        stage["partition"] = partitions.size();
        for (const size_t node : stage["nodes"]) {
          nodes[node]["partition"] = partitions.size();
        }
        partitions.push_back(partition_json(*segment, stage));
      }
    }
    Json reasons = reasons_json();
    return {{"nodes", std::move(nodes)},     {"partitions", std::move(partitions)},
            {"providers", providers_json()}, {"stages", std::move(stages)},
            {"reasons", std::move(reasons)}, {"shapes", shapes_json()},
            {"rewrites", rewrites_json()}};
  }

 private:
  /// The main graph's nodes by position, so that there a node's index is its position; then bodies.
  void order_nodes() {
    order_.resize(file_nodes_.size());
    std::iota(order_.begin(), order_.end(), 0);
    std::ranges::sort(order_, {}, [&](size_t index) {
      const FileNode& node = file_nodes_[index];
      return std::tuple(node.holder + 1, std::string_view(node.body), node.origin.position);
    });
    places_.resize(order_.size());
    for (size_t place = 0; place < order_.size(); ++place) {
      places_[order_[place]] = place;
    }
  }

  void measure(bool shapes_were_given) {
    const auto note = [&](const Segment& segment, std::shared_ptr<const BoundSizes> sizes) {
      double& work = work_[&segment];
      for (const Node* node : segment.partition().nodes) {
        const bool counts = node->output(0) != nullptr && !node->spec->is(kView);
        const int64_t elements = counts ? element_count(sizes->shape(node->output(0))) : 0;
        work += std::max(sizes->flops(*node), static_cast<double>(elements));
      }
      all_work_ += work;
      sizes_[&segment] = std::move(sizes);
    };
    try {
      Team alone;
      compiled_.rehearse(shapes_, alone, note);
    } catch (const Error&) {
      if (shapes_were_given) {
        throw;
      }
      sizes_.clear();  // The model does not take the assumed sizes.
      work_.clear();
    }
  }

  std::string provider_name(size_t offload) const {
    return offload != Node::kNotOffloaded ? offloads_[offload].name
                                          : std::string(compiled_.lineup().host->name());
  }

  /// "" for the main graph, and "7/then_branch" for a body of its node 7.
  std::string graph_of(size_t index) const {
    const FileNode& node = file_nodes_[index];
    if (node.holder == FileNode::kMainGraph) {
      return "";
    }
    const std::string outer = graph_of(node.holder);
    return text("{}{}{}/{}", outer, outer.empty() ? "" : "/",
                file_nodes_[node.holder].origin.position, node.body);
  }

  const std::string* refusal(size_t index, size_t offload) const {
    const PlacementReport& report = compiled_.report();
    return report.falls_back(index, offload) ? &report.reasons[offload][index] : nullptr;
  }

  Json node_json(size_t index) const {
    const Origin& origin = file_nodes_[index].origin;
    const NodeFate& fate = compiled_.report().fates[index];
    Json provider = provider_name(fate.provider);
    std::string reason;
    if (fate.kind == NodeFate::kRemoved) {
      provider = nullptr;
      reason = "it is constant, unused or redundant, so nothing runs it";
    } else if (fate.kind == NodeFate::kShapeArithmetic || fate.kind == NodeFate::kControlFlow) {
      provider = "host";
      reason = fate.kind == NodeFate::kControlFlow ? "control flow" : "shape arithmetic";
    }
    for (size_t offload = 0; offload < offloads_.size(); ++offload) {
      if (const std::string* refused = refusal(index, offload)) {
        const std::string whose = offloads_.size() > 1 ? offloads_[offload].name + ": " : "";
        reason += (reason.empty() ? "" : "; ") + whose + *refused;
      }
    }
    return {{"position", origin.position},
            {"name", origin.name},
            {"op", origin.op},
            {"provider", provider},
            {"reason", reason.empty() ? Json() : Json(reason)},
            {"graph", graph_of(index)},
            {"partition", nullptr}};
  }

  Json share_of(const Segment& segment) const {
    return work_.contains(&segment) && all_work_ > 0 ? Json(work_.at(&segment) / all_work_)
                                                     : Json();
  }

  Json bytes_of(const Segment& segment, const Value* value) const {
    const auto sizes = sizes_.find(&segment);
    return sizes == sizes_.end() ? Json()
                                 : Json(element_count(sizes->second->shape(value)) *
                                        element_size(value->type.element));
  }

  Json total_bytes(const Segment& segment, std::span<const Value* const> values) const {
    size_t total = 0;
    for (const Value* value : values) {
      total += sizes_.contains(&segment) ? bytes_of(segment, value).get<size_t>() : 0;
    }
    return sizes_.contains(&segment) ? Json(total) : Json();
  }

  Json stage_json(const Segment& segment) const {
    const Partition& partition = segment.partition();
    std::vector<size_t> nodes;
    for (const size_t index : file_indices(partition.nodes)) {
      const NodeFate& fate = compiled_.report().fates[index];
      if (fate.provider == segment.offload()) {
        nodes.push_back(places_[index]);
      }
    }
    std::ranges::sort(nodes);
    Json cuts = Json::array();
    for (const Value* input : partition.inputs) {
      const auto from = stage_of_.find(input->producer());
      cuts.push_back({{"tensor", input->name},
                      {"from", from != stage_of_.end() ? Json(from->second) : Json()},
                      {"bytes", bytes_of(segment, input)}});
    }
    return {{"provider", provider_name(segment.offload())},
            {"partition", nullptr},
            {"nodes", nodes},
            {"share", share_of(segment)},
            {"bytes_in", total_bytes(segment, partition.inputs)},
            {"bytes_out", total_bytes(segment, partition.outputs)},
            {"cuts", std::move(cuts)}};
  }

  Json partition_json(const Segment& segment, const Json& stage) const {
    // A branch that is known at load joins the graph around it, so a partition may span several.
    const Json& nodes = stage["nodes"];
    const std::string graph = nodes.empty() ? "" : graph_of(order_[nodes[0]]);
    Json positions = Json::array();
    for (const size_t node : nodes) {
      if (graph_of(order_[node]) == graph) {
        positions.push_back(file_nodes_[order_[node]].origin.position);
      }
    }
    const Variants* variants = segment.variants();
    return {{"provider", stage["provider"]},
            {"positions", std::move(positions)},
            {"graph", graph},
            {"nodes", nodes},
            {"share", stage["share"]},
            {"bytes_in", stage["bytes_in"]},
            {"bytes_out", stage["bytes_out"]},
            {"static_shapes", variants != nullptr},
            {"compiled_at_load", variants != nullptr ? variants->compiled_ahead() : 1},
            {"compiled_since", variants != nullptr ? variants->compiled_late() : 0},
            {"padding", variants != nullptr ? padding_json(segment) : Json::array()}};
  }

  Json padding_json(const Segment& segment) const {
    Json list = Json::array();
    for (const Bounds::Dimension& dimension : offloads_[segment.offload()].bounds.dimensions()) {
      const std::optional<std::string>& obstacle =
          compiled_.padding_obstacles(segment)[list.size()];
      list.push_back({{"dimension", dimension.name},
                      {"buckets", dimension.buckets},
                      {"padded", dimension.is_vouched_for ? "vouched"
                                 : obstacle               ? "no"
                                                          : "proved"},
                      {"reason", obstacle ? Json(*obstacle) : Json()}});
    }
    return list;
  }

  Json providers_json() const {
    const auto describe = [&](size_t offload, const Provider* provider, Json problem) {
      double work = 0;
      for (const auto& [segment, amount] : work_) {
        work += segment->offload() == offload ? amount : 0;
      }
      return Json{{"name", provider_name(offload)},
                  {"device", provider != nullptr ? Json(provider->traits().device_name) : Json()},
                  {"problem", std::move(problem)},
                  {"nodes", compiled_.report().nodes_on(offload)},
                  {"share", !work_.empty() && all_work_ > 0 ? Json(work / all_work_) : Json()}};
    };
    Json list = Json::array();
    for (const Offload& offload : offloads_) {
      list.push_back(describe(list.size(), offload.provider.get(),
                              offload.provider ? Json() : Json(offload.problem)));
    }
    list.push_back(describe(Node::kNotOffloaded, compiled_.lineup().host.get(), {}));
    return list;
  }

  /// For each provider, the commonest first.
  Json reasons_json() const {
    Json list = Json::array();
    for (size_t offload = 0; offload < offloads_.size(); ++offload) {
      std::map<std::string_view, std::vector<size_t>> groups;
      for (const size_t index : order_) {
        if (const std::string* reason = refusal(index, offload)) {
          groups[*reason].push_back(places_[index]);
        }
      }
      std::vector<std::pair<std::string_view, std::vector<size_t>>> sorted(groups.begin(),
                                                                           groups.end());
      std::ranges::stable_sort(sorted, std::greater(),
                               [](const auto& group) { return group.second.size(); });
      for (const auto& [reason, nodes] : sorted) {
        std::map<std::string, size_t> ops;
        for (const size_t node : nodes) {
          ++ops[file_nodes_[order_[node]].origin.op];
        }
        list.push_back({{"provider", offloads_[offload].name},
                        {"reason", reason},
                        {"ops", ops},
                        {"nodes", nodes}});
      }
    }
    return list;
  }

  Json shapes_json() const {
    Json shapes = Json::object();
    for (size_t index = 0; index < shapes_.size(); ++index) {
      if (const Port& port = compiled_.model().inputs[index]; !port.default_value) {
        shapes[port.name] = shapes_[index] ? list_of(*shapes_[index]) : Json();
      }
    }
    return shapes;
  }

  Json rewrites_json() const {
    std::map<std::string, size_t> counts;
    for (const Journal::Entry& entry : compiled_.rewrites()) {
      ++counts[std::string(entry.name)];
    }
    return counts;
  }

  const CompiledModel& compiled_;
  const std::vector<FileNode>& file_nodes_;
  const std::vector<Offload>& offloads_;
  InputShapes shapes_;
  std::vector<size_t> order_;   // The file's nodes, as the explanation lists them.
  std::vector<size_t> places_;  // The inverse of that.
  std::vector<const Segment*> stages_;
  std::unordered_map<const Node*, size_t> stage_of_;
  std::unordered_map<const Segment*, std::shared_ptr<const BoundSizes>> sizes_;
  std::unordered_map<const Segment*, double> work_;
  double all_work_ = 0;
};

}  // namespace

std::string explain(const Session& session, std::span<const Session::Input> inputs,
                    ReportFormat format) {
  const std::shared_ptr<const CompiledModel> compiled = session.compiled();
  const Json explanation =
      Explainer(*compiled, shapes_to_explain(*compiled, inputs), !inputs.empty()).write();
  switch (format) {
    case ReportFormat::kJson: return json_text(explanation);
    case ReportFormat::kText: return explanation_as_text(explanation);
    case ReportFormat::kHtml: return explanation_as_html(explanation);
  }
  fail(ErrorCode::kInvalidArgument, "there is no report format {}", static_cast<int>(format));
}

}  // namespace ferrule
