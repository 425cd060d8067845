#include "onnx/writer.h"

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <utility>

#include "onnx/reader.h"
#include "ops/prepare.h"
#include "ops/registry.h"

namespace ferrule {
namespace {

class Writer : public testing::Test {
 protected:
  static Node& add(Graph& target, std::string op, Values inputs, Attributes attributes = {},
                   size_t outputs = 1) {
    Node& node = target.add_node(std::move(op), std::move(inputs), outputs);
    node.attributes = std::move(attributes);
    node.origins.push_back({.op = node.op});
    return node;
  }

  /// Prepares the graph, writes it, and reads that back.
  Model written(const WriteOptions& options = {}) {
    Problems problems;
    prepare_graph(graph, problems);
    problems.throw_if_any();
    const std::string bytes = write_model(graph, options);
    Team team;
    Model model =
        read_model({.bytes = std::as_bytes(std::span(bytes))}, team, problems, is_operator);
    problems.throw_if_any();
    return model;
  }

  int64_t written_opset() { return written().metadata.opsets.at(0).second; }

  Graph graph;
  Value* x = graph.add_input("x", {ElementType::kFloat32, Dims{Dim::unknown(), 4}});
};

TEST_F(Writer, ConstantsOfEveryTypeComeBackAsTheyWere) {
  for (int number = 1; number < kElementTypeCount; ++number) {
    const auto element = static_cast<ElementType>(number);
    Tensor tensor = Tensor::of_strings(std::vector<std::string>{"", {"a\0b", 3}, "é"}, {3});
    if (element != ElementType::kString) {
      tensor = Tensor(element, {1, 7});
      const int bits = element == ElementType::kBool ? 1 : std::min(element_info(element).bits, 8);
      for (size_t index = 0; index < tensor.bytes(); ++index) {
        tensor.raw<uint8_t>()[index] = (index * 37 + 59) % (1 << bits);
      }
    }
    graph.add_output(graph.add_constant(tensor));
  }
  graph.add_output(graph.add_constant(Tensor(ElementType::kFloat32, {0, 3})));
  const Model model = written();
  ASSERT_EQ(model.graph.outputs().size(), graph.outputs().size());
  for (size_t index = 0; index < graph.outputs().size(); ++index) {
    EXPECT_TRUE(identical(model.graph.outputs()[index]->constant, graph.outputs()[index]->constant))
        << index;
  }
}

TEST_F(Writer, AttributesAndInputsThatAreLeftOutComeBack) {
  Value* scales = graph.add_constant(Tensor::list<float>(std::vector<float>{2}));
  const Attributes attributes = {
      {"axes", std::vector<int64_t>{-1}}, {"cubic_coeff_a", -0.5F}, {"mode", "cubic"}};
  graph.add_output(add(graph, "Resize", {x, nullptr, scales, nullptr}, attributes).output(0));
  const Model model = written();
  const Node& node = model.graph.nodes().front();
  EXPECT_TRUE(node.attributes == attributes);
  EXPECT_EQ(node.inputs().size(), 3);
  EXPECT_EQ(node.input(1), nullptr);
}

TEST_F(Writer, TheOpsetIsTheLowestThatHasWhatIsUsed) {
  graph.add_output(add(graph, "Relu", {x}).output(0));
  EXPECT_EQ(written_opset(), 21);
  const Attributes pooling = {{"kernel_shape", std::vector<int64_t>{2}}, {"ceil_mode", int64_t{1}}};
  Value* rows = graph.add_input("rows", {ElementType::kFloat32, Dims{1, 1, 5}});
  graph.add_output(add(graph, "MaxPool", {rows}, pooling).output(0));
  EXPECT_EQ(written_opset(), 22);
  graph.add_output(add(graph, "Swish", {x}).output(0));
  EXPECT_EQ(written_opset(), 24);
  graph.add_output(add(graph, "Mod", {x, x}, {{"fmod", int64_t{1}}}).output(0));
  EXPECT_EQ(written_opset(), 24);
  graph.add_output(add(graph, "Mod", {x, x}).output(0));
  EXPECT_EQ(written_opset(), 28);
}

TEST_F(Writer, HammingWindowKeepsItsCoefficients) {
  Value* size = graph.add_input("size", {ElementType::kInt64, Dims()});
  Node& old_form = add(graph, "HammingWindow", {size});
  old_form.opset = 17;
  graph.add_output(old_form.output(0));
  EXPECT_TRUE(written().graph.nodes().front().attributes.all().empty());
  EXPECT_EQ(written_opset(), 21);
  graph.add_output(add(graph, "HammingWindow", {size}).output(0));
  EXPECT_EQ(written().graph.nodes().front().attributes.real("alpha"), 25.0F / 46);
  EXPECT_EQ(written_opset(), 29);
}

TEST_F(Writer, PortsKeepTheirNamesAndEqualSizesShareOne) {
  Value* inner = add(graph, "Relu", {x}).output(0);
  Value* y = add(graph, "Neg", {inner}).output(0);
  inner->name = y->name = "y";
  graph.add_input("other", {ElementType::kInt32, unknown_dims(1)});
  graph.add_input("unranked", {ElementType::kInt32});
  for (Value* output : {y, y, x}) {
    graph.add_output(output);
  }
  const Model model = written();
  ASSERT_EQ(model.outputs.size(), 3);
  EXPECT_EQ(model.outputs[0].name, "y");
  EXPECT_NE(model.outputs[1].name, "y");
  EXPECT_EQ(model.graph.outputs()[2], model.graph.inputs()[0]);
  EXPECT_EQ(model.graph.outputs()[0]->producer()->op, "Neg");
  const auto first_size = [](const Port& port) { return port.dimensions.value().at(0).name; };
  EXPECT_EQ(first_size(model.outputs[0]), first_size(model.inputs[0]));
  EXPECT_NE(first_size(model.inputs[1]), first_size(model.inputs[0]));
  EXPECT_FALSE(model.inputs[2].dimensions);
}

TEST_F(Writer, LargeConstantsBecomeNumberedInputs) {
  Value* large = graph.add_constant(Tensor::of<float>(std::vector<float>(8), {2, 4}));
  Value* small = graph.add_constant(Tensor::of<float>(std::vector<float>(4, 1), {1, 4}));
  graph.add_output(add(graph, "Concat", {x, small, large}, {{"axis", int64_t{0}}}).output(0));
  const Model model = written({.numbers_as_names = true, .largest_initializer = 16});
  const Node& node = model.graph.nodes().front();
  EXPECT_EQ(node.origins[0].name, "n0");
  EXPECT_EQ(model.graph.inputs(), (Values{node.input(0), node.input(2)}));
  EXPECT_EQ(node.input(2)->name, "v1");
  EXPECT_TRUE(identical(node.input(1)->constant, small->constant));
}

TEST_F(Writer, BodiesReadTheValuesThatTheyCaptured) {
  Value* other = add(graph, "Relu", {x}).output(0);
  Value* condition = graph.add_input("condition", {ElementType::kBool, Dims()});
  Node& node = add(graph, "If", {condition, x, other});
  node.captures = 2;
  for (const size_t chosen : {0, 1}) {
    auto body = std::make_unique<Graph>();
    const Values captures = {body->add_input("x", {}), body->add_input("x", {})};
    body->add_output(captures[chosen]);
    node.bodies.push_back({chosen == 0 ? "then_branch" : "else_branch", std::move(body)});
  }
  graph.add_output(node.output(0));
  Model model = written();
  Problems problems;
  prepare_graph(model.graph, problems);
  problems.throw_if_any();
  const Node& read = model.graph.nodes().back();
  ASSERT_EQ(read.bodies.size(), 2);
  for (const Body& body : read.bodies) {
    const Value* captured = read.input(1 + body.graph->outputs()[0]->id());
    EXPECT_EQ(captured->producer() == nullptr, body.name == "then_branch");
  }
}

TEST_F(Writer, ARequiredOutputIsNamedEvenIfUnused) {
  Node& split = add(graph, "Split", {x}, {{"axis", int64_t{1}}, {"num_outputs", int64_t{2}}}, 2);
  graph.add_output(split.output(0));
  graph.omit_output(split, 1);
  EXPECT_EQ(written().graph.nodes().front().outputs().size(), 2);
}

}  // namespace
}  // namespace ferrule
