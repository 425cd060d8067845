#include "ops/infer_context.h"

#include <utility>

#include "base/error.h"

namespace ferrule {

InferContext::InferContext(std::span<const Fact* const> inputs, std::span<Fact* const> outputs,
                           BodyInference* bodies)
    : inputs_(inputs), outputs_(outputs), bodies_(bodies) {}

const Fact& InferContext::fact(size_t index) const {
  if (!has_input(index)) {
    fail(ErrorCode::kInvalidGraph, "input {} is missing", index);
  }
  return *inputs_[index];
}

const Dims& InferContext::shape(size_t index) const {
  const Type& type = input(index);
  require(type.kind == Kind::kTensor, "input {} should be a tensor, but is {}", index, type.kind);
  if (!type.shape) {
    throw NotKnownYet();
  }
  return *type.shape;
}

const Dims& InferContext::shape(size_t index, size_t rank) const {
  const Dims& dims = shape(index);
  require(dims.size() == rank, "input {} should have rank {}, but has shape {}", index, rank, dims);
  return dims;
}

const Tensor& InferContext::constant(size_t index) const {
  if (!fact(index).constant) {
    throw NotKnownYet();
  }
  return fact(index).constant;
}

Dims InferContext::integers(size_t index) const {
  require_element(index, kIntegers | kBools);
  const std::optional<Dims>& contents = fact(index).contents;
  return contents ? *contents : to_dims(constant(index).integers());
}

Shape InferContext::known_integers(size_t index) const {
  std::optional<Shape> values = to_shape(integers(index));
  if (!values) {
    throw NotKnownYet();
  }
  return std::move(*values);
}

void InferContext::set_contents(size_t index, std::optional<Dims> contents) {
  if (has_output(index) && contents && contents->size() <= Fact::kMostContents) {
    outputs_[index]->contents = std::move(contents);
  }
}

void InferContext::require_same_element(size_t first, size_t last) const {
  for (size_t index = first + 1; index < last; ++index) {
    if (has_input(index) && input(index).element != input(first).element) {
      fail(ErrorCode::kInvalidGraph,
           "inputs {} and {} should have one element type, but have {} and {}", first, index,
           input(first).element, input(index).element);
    }
  }
}

void InferContext::require_element(size_t index, ElementSet allowed) const {
  if (!has_input(index)) {
    return;
  }
  // Narrow floats are widened to float32 before a kernel that does not take them runs.
  const ElementType element = input(index).element;
  const bool widened = kNarrowFloats.has(element) && allowed.has(ElementType::kFloat32);
  if (!allowed.has(element) && !widened) {
    refuse("input {} has elements of type {}, but the supported types are {}", index, element,
           allowed);
  }
}

}  // namespace ferrule
