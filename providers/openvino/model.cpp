#include "model.h"

#include <algorithm>
#include <limits>
#include <memory>
#include <openvino/op/constant.hpp>
#include <openvino/op/convert.hpp>
#include <openvino/op/not_equal.hpp>
#include <openvino/op/reduce_logical_or.hpp>
#include <openvino/op/reduce_max.hpp>
#include <openvino/op/reduce_min.hpp>
#include <openvino/op/reshape.hpp>
#include <openvino/op/select.hpp>
#include <string>
#include <vector>

#include "values.h"

namespace ferrule::openvino {
namespace {

using ov::op::v0::Constant;

std::shared_ptr<Constant> make_weight(const HostValue& value, Weights weights) {
  const ov::element::Type element = element_of(value);
  const ov::Shape shape = shape_of(value).to_shape();
  if (element.bitwidth() == 4) {  // The host gives each element a byte.
    const auto* elements = static_cast<const uint8_t*>(value.data);
    std::vector<uint8_t> packed((value.bytes + 1) / 2);
    for (size_t index = 0; index < value.bytes; ++index) {
      packed[index / 2] |= elements[index] << index % 2 * 4;
    }
    return std::make_shared<Constant>(element, shape, static_cast<const void*>(packed.data()));
  }
  return weights == Weights::kCopied
             ? std::make_shared<Constant>(element, shape, value.data)
             : std::make_shared<Constant>(element, shape, value.data, std::shared_ptr<void>());
}

/// The host's values that this is. It is several where OpenVINO found that a node does nothing.
std::vector<const HostValue*> host_values(const ov::Output<ov::Node>& output,
                                          const ferrule_graph& graph) {
  std::vector<const HostValue*> values;
  for (const std::string& name : output.get_names()) {
    if (const auto index = value_named(name); index && *index < graph.value_count) {
      values.push_back(graph.values[*index]);
    }
  }
  return values;
}

/// A target for Reshape, in which 0 copies a size. Empty if OpenVINO knows as much as the host.
std::vector<int64_t> better_sizes(const ov::PartialShape& inferred, const HostValue& value) {
  if (inferred.rank() != ov::Rank(value.rank) || value.rank < 0) {
    return {};
  }
  std::vector<int64_t> sizes;
  bool is_better = false;
  for (int64_t axis = 0; axis < value.rank; ++axis) {
    sizes.push_back(std::max<int64_t>(value.shape[axis], 0));
    is_better = is_better || (sizes.back() > 0 && inferred[axis].is_dynamic());
  }
  return is_better ? sizes : std::vector<int64_t>();
}

/// Gives `infinity` wherever the reduction meets nothing else.
void keep_infinity(const std::shared_ptr<ov::op::util::ArithmeticReductionKeepDims>& reduction,
                   float infinity) {
  const auto readers = reduction->output(0).get_target_inputs();
  // OpenVINO refuses to make an infinite constant of 16 bits.
  const auto limit = std::make_shared<ov::op::v0::Convert>(
      Constant::create(ov::element::f32, {}, {infinity}), reduction->get_element_type());
  const auto differs = std::make_shared<ov::op::v1::NotEqual>(reduction->input_value(0), limit);
  const auto any = std::make_shared<ov::op::v1::ReduceLogicalOr>(differs, reduction->input_value(1),
                                                                 reduction->get_keep_dims());
  const auto mended = std::make_shared<ov::op::v1::Select>(any, reduction, limit);
  for (const ov::Input<ov::Node>& reader : readers) {
    reader.replace_source_output(mended);
  }
}

}  // namespace

void attach_weights(ov::Model& model, const ferrule_graph& graph, Weights weights) {
  const ov::ParameterVector parameters = model.get_parameters();
  for (const auto& parameter : parameters) {
    const std::vector<const HostValue*> values = host_values(parameter->output(0), graph);
    const auto weight =
        std::ranges::find_if(values, [](const HostValue* value) { return value->data != nullptr; });
    if (weight != values.end()) {
      parameter->output(0).replace(make_weight(**weight, weights)->output(0));
      model.remove_parameter(parameter);
    }
  }
  model.validate_nodes_and_infer_types();
}

void restore_sizes(ov::Model& model, const ferrule_graph& graph) {
  for (const std::shared_ptr<ov::Node>& node : model.get_ordered_ops()) {
    node->revalidate_and_infer_types();
    for (const ov::Output<ov::Node>& output : node->outputs()) {
      const std::vector<const HostValue*> values = host_values(output, graph);
      const std::vector<int64_t> sizes = values.empty()
                                             ? std::vector<int64_t>()
                                             : better_sizes(output.get_partial_shape(), *values[0]);
      if (sizes.empty()) {
        continue;
      }
      const auto readers = output.get_target_inputs();
      const auto target = Constant::create(ov::element::i64, {sizes.size()}, sizes);
      const auto reshape = std::make_shared<ov::op::v1::Reshape>(output, target, true);
      for (const ov::Input<ov::Node>& reader : readers) {
        reader.replace_source_output(reshape);
      }
    }
  }
}

void keep_infinities(ov::Model& model) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  for (const std::shared_ptr<ov::Node>& node : model.get_ordered_ops()) {
    const auto reduction = ov::as_type_ptr<ov::op::util::ArithmeticReductionKeepDims>(node);
    if (reduction == nullptr || !reduction->get_element_type().is_real()) {
      continue;
    }
    if (ov::is_type<ov::op::v1::ReduceMax>(node)) {
      keep_infinity(reduction, -kInfinity);
    } else if (ov::is_type<ov::op::v1::ReduceMin>(node)) {
      keep_infinity(reduction, kInfinity);
    }
  }
}

}  // namespace ferrule::openvino
