// Fusions rely on these sizes being exact before any is known, which no result shows.

#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "graph/graph.h"
#include "ops/prepare.h"

namespace ferrule {
namespace {

class SymbolicShapes : public testing::Test {
 protected:
  Value* add(std::string op, Values inputs, Attributes attributes = {}) {
    Node& node = graph.add_node(std::move(op), std::move(inputs), 1);
    node.attributes = std::move(attributes);
    return prepare_node(graph, node)[0];
  }

  Value* list(const Shape& values) { return graph.add_constant(Tensor::list<int64_t>(values)); }
  Value* scalar(int64_t value) { return graph.add_constant(Tensor::scalar(value)); }
  Value* input(Dims shape) { return graph.add_input("x", {ElementType::kInt64, std::move(shape)}); }

  /// The length of the tokens, as a list or a scalar like `one`.
  Value* length_like(Value* one) { return add("Gather", {add("Shape", {tokens}), one}); }

  static Dims shape(const Value* value) { return value->type.shape.value_or(Dims()); }

  Graph graph;
  Dim batch = Dim::unknown();
  Dim length = Dim::unknown();
  Value* tokens = input({batch, length});
};

TEST_F(SymbolicShapes, SliceToASizeEndsThereOrAtTheEdge) {
  Value* cut = add("Slice", {input({1, 512}), list({0}), length_like(list({1})), list({1})});
  EXPECT_EQ(shape(cut), (Dims{1, min(length, 512)}));
}

TEST_F(SymbolicShapes, SliceToEitherEndKeepsTheSize) {
  Value* cut = add(
      "Slice", {tokens, list({0, -1}), list({INT64_MAX, INT64_MIN}), list({0, 1}), list({1, -1})});
  EXPECT_EQ(shape(cut), (Dims{batch, length}));
}

TEST_F(SymbolicShapes, UnknownBoundsLeaveOtherAxesAlone) {
  const Dims cut = shape(add("Slice", {tokens, input({1}), input({1}), list({1})}));
  ASSERT_EQ(cut.size(), 2);
  EXPECT_EQ(cut[0], batch);
  EXPECT_NE(cut[1], length);
  EXPECT_EQ(shape(add("Slice", {tokens, input({1}), input({1}), input({1})})).size(), 2);
  EXPECT_EQ(shape(add("Pad", {tokens, input({4})})).size(), 2);
  EXPECT_EQ(shape(add("Expand", {tokens, input({3})})).size(), 3);
}

TEST_F(SymbolicShapes, RangeUpToASizeIsThatLong) {
  EXPECT_EQ(shape(add("Range", {scalar(0), length_like(scalar(1)), scalar(1)})), Dims{length});
}

TEST_F(SymbolicShapes, SizesPassThroughListsOfThem) {
  Value* sizes = add("Concat", {list({1, 3}), length_like(list({1}))}, {{"axis", int64_t{0}}});
  EXPECT_EQ(shape(add("ConstantOfShape", {sizes})), (Dims{1, 3, length}));
  EXPECT_EQ(shape(add("Expand", {input({batch, 1, 1}), sizes})), (Dims{batch, 3, length}));
  EXPECT_EQ(shape(add("Tile", {input({2, batch, 4}), sizes})), (Dims{2, batch * 3, length * 4}));
}

}  // namespace
}  // namespace ferrule
