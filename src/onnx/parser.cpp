#include "onnx/parser.h"

#include <algorithm>

#include "base/cancellation.h"
#include "onnx/attribute_fields.h"
#include "onnx/limits.h"
#include "onnx/node_order.h"
#include "onnx/sparse.h"

namespace ferrule::onnx {
namespace {

using Replacements = std::map<std::string, Tensor>;

std::string_view parse_domain(const Field& field) {
  const std::string_view domain = field.string();
  return domain == "ai.onnx" ? "" : domain;
}

void parse_opset(Extent message, Opsets& opsets) {
  enum { kDomain = 1, kVersion = 2 };
  std::string_view domain;
  int64_t version = 0;
  for (Fields fields(message); const auto field = fields.next();) {
    switch (field->tag()) {
      case kDomain: domain = parse_domain(*field); break;
      case kVersion: version = field->integer(); break;
    }
  }
  // Of two imports of one domain, the standard takes the higher.
  opsets[domain] = std::max(opsets[domain], version);
}

void drop_trailing_omitted(Names& names) {
  while (!names.empty() && names.back().empty()) {
    names.pop_back();
  }
}

Names names_of(const std::vector<PortProto>& ports) {
  Names names;
  for (const PortProto& proto : ports) {
    names.emplace_back(proto.port.name);
  }
  return names;
}

Tensor replacement_for(const Tensor& replacement, int64_t element, std::span<const int64_t> shape) {
  const ElementType expected = element_type_numbered(element);
  require(replacement.element() == expected && std::ranges::equal(replacement.shape(), shape),
          "it is {} of shape {}, but its replacement is {} of shape {}", expected, shape,
          replacement.element(), replacement.shape());
  return replacement.buffer() ? replacement : replacement.clone();
}

/// Reads the messages that can hold tensors and graphs.
class Parser {
 public:
  explicit Parser(TensorLoader& loader) : loader_(loader) {}

  GraphProto parse_graph(Extent message, const Replacements& replacements, const Place& place);
  void parse_function(Extent message, ModelProto& model, const Place& place);

 private:
  Initializer parse_initializer(Extent message, bool is_sparse, const Replacements& replacements,
                                const Place& place);
  NodeProto parse_node(Extent message, size_t position, const Place& place);
  std::vector<AttributeProto> parse_attributes(std::span<const Extent> messages,
                                               const Place& place);
  Attribute::Data load_data(AttributeFields& fields);

  TensorLoader& loader_;
  size_t depth_ = 0;
  size_t node_count_ = 0;
  size_t dense_bytes_left_ = kMostDensifiedBytes;
};

Attribute::Data Parser::load_data(AttributeFields& fields) {
  switch (fields.type) {
    case AttributeType::kFloat: return fields.real;
    case AttributeType::kInt: return fields.integer;
    case AttributeType::kString: return std::string(fields.bytes.view());
    case AttributeType::kFloats: return std::move(fields.reals);
    case AttributeType::kInts: return std::move(fields.integers);
    case AttributeType::kStrings: return std::move(fields.strings);
    case AttributeType::kTensor: return loader_.load(parse_tensor(fields.bytes));
    case AttributeType::kSparseTensor:
      return densify(parse_sparse_tensor(fields.bytes), loader_, dense_bytes_left_);
    case AttributeType::kType: {
      const PortProto type = parse_type(fields.bytes);
      if (!type.unsupported.empty()) {
        refuse("a type with {} is not implemented", type.unsupported);
      }
      return declared_type(type.port);
    }
    case AttributeType::kUndefined: fail(ErrorCode::kInvalidGraph, "it has no value");
    default:
      refuse("attributes of type {}, such as lists of tensors or graphs, are not implemented",
             static_cast<int64_t>(fields.type));
  }
}

std::vector<AttributeProto> Parser::parse_attributes(std::span<const Extent> messages,
                                                     const Place& place) {
  if (messages.size() > kMostAttributes) {
    refuse("a node has {} attributes, and the limit is {}", messages.size(), kMostAttributes);
  }
  std::vector<AttributeProto> attributes;
  for (const Extent message : messages) {
    AttributeFields fields = parse_attribute_fields(message);
    if (fields.name.starts_with("__")) {
      continue;  // A tool's private note, which ONNX's own checker skips too.
    }
    AttributeProto& attribute = attributes.emplace_back();
    attribute.name = fields.name;
    if (!fields.reference.empty()) {
      attribute.reference = fields.reference;
    } else if (fields.type == AttributeType::kGraph) {
      const auto describe = [&] { return std::string(fields.name); };
      attribute.graph =
          std::make_unique<GraphProto>(parse_graph(fields.bytes, {}, Place(place, describe)));
    } else {
      try {
        attribute.data = load_data(fields);
        if (const auto* tensor = std::get_if<Tensor>(&*attribute.data); tensor && !*tensor) {
          attribute.data.reset();
        }
      } catch (const Error& error) {
        place.report(error.within(text("attribute \"{}\"", fields.name)));
      }
    }
  }
  std::ranges::sort(attributes, {}, &AttributeProto::name);
  if (const auto twin = std::ranges::adjacent_find(attributes, {}, &AttributeProto::name);
      twin != attributes.end()) {
    place.report(text("attribute \"{}\" is given twice", twin->name));
  }
  return attributes;
}

NodeProto Parser::parse_node(Extent message, size_t position, const Place& place) {
  enum { kInput = 1, kOutput, kName, kOpType, kAttribute, kDomain = 7, kOverload };
  check_cancelled();
  if (++node_count_ > kMostNodes) {
    refuse("it has too many nodes: the limit is {}", kMostNodes);
  }
  NodeProto node{.position = static_cast<int64_t>(position)};
  std::vector<Extent> attributes;
  for (Fields fields(message); const auto field = fields.next();) {
    switch (field->tag()) {
      case kInput: node.inputs.push_back(field->string()); break;
      case kOutput: node.outputs.push_back(field->string()); break;
      case kName: node.name = field->string(); break;
      case kOpType: node.op_type = field->string(); break;
      case kAttribute: attributes.push_back(field->bytes()); break;
      case kDomain: node.domain = parse_domain(*field); break;
      case kOverload: node.overload = field->string(); break;
    }
  }
  drop_trailing_omitted(node.inputs);
  drop_trailing_omitted(node.outputs);
  const auto describe = [&] { return to_string(node); };
  node.attributes = parse_attributes(attributes, Place(place, describe));
  return node;
}

Initializer Parser::parse_initializer(Extent message, bool is_sparse,
                                      const Replacements& replacements, const Place& place) {
  const SparseTensorProto sparse = is_sparse ? parse_sparse_tensor(message) : SparseTensorProto();
  const TensorProto values = is_sparse ? sparse.values : parse_tensor(message);
  try {
    if (const auto found = replacements.find(std::string(values.name));
        found != replacements.end()) {
      const Shape& shape = is_sparse ? sparse.shape : values.shape;
      return {values.name, replacement_for(found->second, values.element, shape)};
    }
    return {values.name,
            is_sparse ? densify(sparse, loader_, dense_bytes_left_) : loader_.load(values)};
  } catch (const Error& error) {
    place.report(error.within(text("initializer \"{}\"", values.name)));
    return {values.name};
  }
}

GraphProto Parser::parse_graph(Extent message, const Replacements& replacements,
                               const Place& place) {
  enum { kNode = 1, kName, kInitializer = 5, kDescription = 10, kInput, kOutput, kSparse = 15 };
  if (depth_++ > kMostNesting) {
    refuse("graphs are nested too deeply: the limit is {}", kMostNesting);
  }
  GraphProto graph;
  for (Fields fields(message); const auto field = fields.next();) {
    switch (field->tag()) {
      case kName: graph.name = field->string(); break;
      case kDescription: graph.description = field->string(); break;
      case kInput: graph.inputs.push_back(parse_value_info(field->bytes())); break;
      case kOutput: graph.outputs.push_back(parse_value_info(field->bytes())); break;
      case kNode:
        graph.nodes.push_back(parse_node(field->bytes(), graph.nodes.size(), place));
        break;
      case kInitializer:
      case kSparse:
        graph.initializers.push_back(
            parse_initializer(field->bytes(), field->tag() == kSparse, replacements, place));
        break;
    }
  }
  Names given = names_of(graph.inputs);
  for (const Initializer& initializer : graph.initializers) {
    given.push_back(initializer.name);
  }
  graph.outer_names = sort_nodes(graph.nodes, given, names_of(graph.outputs), place);
  --depth_;
  return graph;
}

void Parser::parse_function(Extent message, ModelProto& model, const Place& place) {
  enum { kName = 1, kInput = 4, kOutput, kNode = 7, kOpset = 9, kDomain, kDefault, kOverload = 13 };
  FunctionName name;
  FunctionProto function;
  std::vector<Extent> nodes;
  std::vector<Extent> defaults;
  for (Fields fields(message); const auto field = fields.next();) {
    switch (field->tag()) {
      case kName: name.name = field->string(); break;
      case kDomain: name.domain = parse_domain(*field); break;
      case kOverload: name.overload = field->string(); break;
      case kInput: function.inputs.push_back(field->string()); break;
      case kOutput: function.outputs.push_back(field->string()); break;
      case kOpset: parse_opset(field->bytes(), function.opsets); break;
      case kNode: nodes.push_back(field->bytes()); break;
      case kDefault: defaults.push_back(field->bytes()); break;
    }
  }
  const auto describe = [&] { return text("function \"{}\"", name.name); };
  const Place inside(place, describe);
  function.defaults = parse_attributes(defaults, inside);
  for (const Extent node : nodes) {
    function.nodes.push_back(parse_node(node, function.nodes.size(), inside));
  }
  sort_nodes(function.nodes, function.inputs, function.outputs, inside);
  if (!model.functions.emplace(name, std::move(function)).second) {
    inside.report("it is defined twice");
  }
}

/// The fields of a model that need no tensors, and where the others are.
struct Outline {
  ModelProto model;
  Extent graph;
  std::vector<Extent> functions;
};

Outline parse_outline(Extent message) {
  enum { kIrVersion = 1, kProducer, kProducerVersion, kDomain, kVersion, kDescription, kGraph };
  enum { kOpset = 8, kProperty = 14, kFunction = 25 };
  Outline outline;
  Metadata& metadata = outline.model.metadata;
  Opsets& opsets = outline.model.opsets;
  for (Fields fields(message); const auto field = fields.next();) {
    switch (field->tag()) {
      case kIrVersion: metadata.ir_version = field->integer(); break;
      case kProducer: metadata.producer_name = field->string(); break;
      case kProducerVersion: metadata.producer_version = field->string(); break;
      case kDomain: metadata.domain = field->string(); break;
      case kVersion: metadata.model_version = field->integer(); break;
      case kDescription: metadata.description = field->string(); break;
      case kGraph: outline.graph = field->bytes(); break;
      case kOpset: parse_opset(field->bytes(), opsets); break;
      case kProperty: metadata.properties.push_back(parse_key_and_value(field->bytes())); break;
      case kFunction: outline.functions.push_back(field->bytes()); break;
    }
  }
  if (outline.graph.contents == nullptr) {
    fail(ErrorCode::kInvalidFile, "it has no graph, so it may be cut off");
  }
  if (opsets.empty()) {
    // Imports came with IR version 3. They follow the graph in the file.
    if (metadata.ir_version >= 3) {
      fail(ErrorCode::kInvalidFile, "it imports no operator set, so it may be cut off");
    }
    opsets[""] = 1;
  }
  for (const auto& [domain, version] : opsets) {
    metadata.opsets.emplace_back(domain.empty() ? "ai.onnx" : domain, version);
  }
  return outline;
}

}  // namespace

ModelProto parse_model(Extent message, const Replacements& replacements, TensorLoader& loader,
                       const Place& place) {
  auto [model, graph, functions] = parse_outline(message);
  Parser parser(loader);
  model.graph = parser.parse_graph(graph, replacements, place);
  model.metadata.graph_name = model.graph.name;
  model.metadata.graph_description = model.graph.description;
  for (const Extent function : functions) {
    parser.parse_function(function, model, place);
  }
  return std::move(model);
}

}  // namespace ferrule::onnx
