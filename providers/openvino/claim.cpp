#include "claim.h"

#include <algorithm>
#include <new>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cause.h"
#include "common/failure.h"
#include "known_limits.h"
#include "model.h"
#include "separate_nodes.h"

namespace ferrule::openvino {
namespace {

/// Asks OpenVINO about many nodes at once. It answers a single bad one by throwing, so a group
/// that fails is halved until that node stands alone.
class Inquiry {
 public:
  Inquiry(Device& device, ferrule_call* call, const ferrule_graph& graph)
      : device_(device), call_(call), graph_(graph), separate_(graph) {}

  void ask(std::span<const size_t> nodes) {
    check_cancelled(device_.host(), call_);
    std::shared_ptr<ov::Model> model;
    std::optional<ov::SupportedOpsMap> supported;
    try {
      model = device_.read(separate_.model_of(nodes));
      attach_weights(*model, graph_, Weights::kBorrowed);
      // Such a device can tell only once it has the sizes, when it compiles.
      if (!device_.needs_static_shapes() || !model->is_dynamic()) {
        supported = device_.query(model, call_);
      }
    } catch (const std::bad_alloc&) {
      throw;
    } catch (const std::exception& error) {
      if (nodes.size() == 1) {
        decline(nodes[0], refusal_in(error));
      } else {
        ask(nodes.first(nodes.size() / 2));
        ask(nodes.subspan(nodes.size() / 2));
      }
      return;
    }
    judge(nodes, model->get_results(), supported);
  }

 private:
  static std::string refusal_in(const std::exception& error) {
    std::string cause = cause_of(error);
    if (cause.find("No conversion rule found") != std::string::npos) {
      return kLacksOperator;
    }
    // The front end wraps its reason in a report, under names that users do not know.
    cause.erase(std::min(cause.find(" Summary:"), cause.size()));
    if (const std::string_view node_end = ">': "; cause.find(node_end) != std::string::npos) {
      cause.erase(0, cause.find(node_end) + node_end.size());
    }
    return "OpenVINO refuses it: " + cause;
  }

  /// The first operation on the way from the inputs to `result` that the device lacks, or null.
  static const ov::Node* first_unsupported(const ov::Node& result,
                                           const ov::SupportedOpsMap& supported) {
    std::set<const ov::Node*> seen;
    for (std::vector<const ov::Node*> pending = {&result}; !pending.empty();) {
      const ov::Node* node = pending.back();
      pending.pop_back();
      if (node != &result && node->get_input_size() > 0 &&
          !supported.contains(node->get_friendly_name())) {
        return node;
      }
      for (size_t input = 0; input < node->get_input_size(); ++input) {
        if (seen.insert(node->get_input_node_ptr(input)).second) {
          pending.push_back(node->get_input_node_ptr(input));
        }
      }
    }
    return nullptr;
  }

  static Reason refusal_of(const ov::Node& result, const HostValue& value,
                           const std::optional<ov::SupportedOpsMap>& supported) {
    const ov::PartialShape& shape = result.get_input_partial_shape(0);
    if (shape.rank().is_dynamic()) {
      return "OpenVINO cannot tell the rank of its result";
    }
    if (!shape.compatible(shape_of(value)) ||
        result.get_input_element_type(0) != element_of(value)) {
      return "OpenVINO would give a result of another shape or type";
    }
    if (const ov::Node* lacking = supported ? first_unsupported(result, *supported) : nullptr) {
      return fmt::format("OpenVINO's device cannot run this {}", lacking->get_type_name());
    }
    return std::nullopt;
  }

  void judge(std::span<const size_t> nodes, const ov::ResultVector& results,
             const std::optional<ov::SupportedOpsMap>& supported) {
    size_t next = 0;
    for (const size_t node : nodes) {
      for (const size_t output : outputs_of(*graph_.nodes[node])) {
        if (output == FERRULE_NO_VALUE) {
          continue;
        }
        if (const auto reason =
                refusal_of(*results.at(next++), *graph_.values[output], supported)) {
          decline(node, *reason);
        }
      }
    }
  }

  void decline(size_t node, const std::string& reason) const {
    device_.host().decline(call_, node, reason.c_str());
  }

  Device& device_;
  ferrule_call* call_;
  const ferrule_graph& graph_;
  SeparateNodes separate_;
};

}  // namespace

void claim_nodes(Device& device, ferrule_call* call, const ferrule_graph& graph) {
  std::vector<size_t> candidates;
  for (size_t index = 0; index < graph.node_count; ++index) {
    if (const Reason reason = known_limit(graph, *graph.nodes[index])) {
      device.host().decline(call, index, reason->c_str());
    } else {
      candidates.push_back(index);
    }
  }
  if (!candidates.empty()) {
    Inquiry(device, call, graph).ask(candidates);
  }
}

}  // namespace ferrule::openvino
