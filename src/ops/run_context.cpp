#include "ops/run_context.h"

#include <utility>

#include "base/error.h"

namespace ferrule {

const Datum& RunContext::datum(size_t index) const {
  if (!has_input(index)) {
    fail(ErrorCode::kInvalidGraph, "input {} is missing", index);
  }
  return *inputs_[index];
}

const Tensor& RunContext::output(size_t index) const {
  if (!has_output(index)) {
    fail(ErrorCode::kInvalidGraph, "output {} is missing", index);
  }
  return outputs_[index]->tensor();
}

void RunContext::set_output(size_t index, Datum datum) {
  if (has_output(index)) {
    *outputs_[index] = std::move(datum);
  }
}

Tensor RunContext::make_output(size_t index, ElementType element, Shape shape) {
  Tensor tensor(element, std::move(shape));
  set_output(index, tensor);
  return tensor;
}

StringElement RunContext::keep(std::string text) {
  const std::string& kept = kept_.emplace_front(std::move(text));
  return {kept.data(), kept.size()};
}

}  // namespace ferrule
