#include "language/kernel.h"

#include <algorithm>
#include <utility>

namespace ferrule::gpu {
namespace {

thread_local Kernel* current_kernel = nullptr;

}  // namespace

Kernel::Kernel(int threads) : threads_(threads) {
  current_kernel = this;
}

Kernel::~Kernel() {
  current_kernel = nullptr;
}

Kernel& Kernel::current() {
  return *current_kernel;
}

int Kernel::add(Statement statement) {
  statements_.push_back(std::move(statement));
  return static_cast<int>(statements_.size()) - 1;
}

int Kernel::parameter(const Size& size) {
  const int64_t position =
      std::ranges::find(parameters_, size.identity(), &Size::identity) - parameters_.begin();
  if (position == std::ssize(parameters_)) {
    parameters_.push_back(size);
    parameter_statements_.push_back(add({.kind = Statement::kParameter, .number = position}));
  }
  return parameter_statements_[position];
}

int Kernel::buffer(BufferUse use) {
  const int64_t position =
      std::ranges::find(buffers_, use.slot, &BufferUse::slot) - buffers_.begin();
  if (position == std::ssize(buffers_)) {
    buffers_.push_back(use);
    buffer_statements_.push_back(add({Statement::kBuffer, Type::kU32, {}, {}, position}));
  }
  return buffer_statements_[position];
}

}  // namespace ferrule::gpu
