#include "plan/planner.h"

#include <algorithm>
#include <utility>

#include "common/failure.h"
#include "language/control.h"
#include "language/functions.h"

namespace ferrule::gpu {
namespace {

/// WebGPU promises a kernel this many. An operand may read all but the two for results and faults.
constexpr int kMostBuffers = 8;
constexpr int kMostReads = kMostBuffers - 2;

/// Keeps kernels quick to compile, and their parameters within CUDA's 4 kB.
constexpr int kMostFormulas = 24;
constexpr size_t kMostParameters = 1000;

}  // namespace

void Fault::raise_if(Expr condition) const {
  when(condition, [&] { memory.set_word(0, Expr::uniform(code)); });
}

Expr Fault::checked_index(Expr index, const Size& length, bool counts_from_end) const {
  const Expr end = convert(index.type(), length);
  const Expr is_valid = index < end && index >= (counts_from_end ? -end : Expr(0));
  raise_if(!is_valid);
  const Expr narrow = choose(is_valid, convert(Type::kI32, index), 0);
  return choose(is_valid, choose(narrow < 0, narrow + length, narrow), -1);
}

Memory Planner::add_slot(Slot slot) {
  const size_t bytes = slot.count.known().value_or(0) * bytes_of(slot.format);
  if (bytes > target_.largest_range) {
    throw Failure(FERRULE_UNSUPPORTED, "a tensor is larger than the device's limit of {} bytes",
                  target_.largest_range);
  }
  // WebGPU cannot bind a buffer as read-only and as writable at once. Only a weight has its own.
  const Memory memory{{plan_.slots.size(), slot.kind == Slot::kWeight}, slot.format};
  plan_.slots.push_back(std::move(slot));
  return memory;
}

Memory Planner::scratch(Element element, const Size& count) {
  return add_slot({.kind = Slot::kScratch, .format = element, .count = count});
}

Fault Planner::add_fault(std::string message) {
  if (!fault_memory_) {
    const auto zero = [](const Binding&) { return std::vector<uint32_t>{0}; };
    fault_memory_ = add_slot({.kind = Slot::kTable, .fill = zero});
    plan_.fault_slot = fault_memory_->use.slot;
  }
  plan_.faults.push_back(std::move(message));
  return {*fault_memory_, static_cast<uint32_t>(plan_.faults.size())};
}

Planner::Cost Planner::cost_of(const Operand& operand) {
  const Operand::State& state = *operand.state_;
  if (state.memory) {
    return {.buffers = 1};
  }
  Cost cost{.formulas = 1, .is_cheap = state.is_cheap};
  cost.result = state.producer ? &operand : nullptr;
  for (const Operand& source : state.sources) {
    const Cost part = cost_of(source);
    cost.buffers += part.buffers;
    cost.formulas += part.formulas;
    cost.is_cheap &= part.is_cheap;
    cost.result = cost.result != nullptr ? cost.result : part.result;
  }
  return cost;
}

Operand Planner::within_limits(Operand::State state) {
  Operand operand(std::move(state));
  const std::vector<Operand>& sources = operand.state_->sources;
  const auto weight_of = [](const Operand& source) {
    const Cost cost = cost_of(source);
    return source.memory() != nullptr ? -1 : cost.buffers * kMostFormulas + cost.formulas;
  };
  for (size_t tries = 0; tries < sources.size(); ++tries) {
    if (const Cost cost = cost_of(operand);
        cost.buffers > kMostReads || cost.formulas > kMostFormulas) {
      store(*std::ranges::max_element(sources, {}, weight_of));
    }
  }
  return operand;
}

Operand Planner::derive(Recipe recipe) {
  bool is_epilogue = false;
  for (const Operand& source : recipe.sources) {
    const bool is_aligned =
        recipe.alignment == Recipe::kAll ||
        (recipe.alignment == Recipe::kThoseOfItsShape && is_same(source.shape(), recipe.shape));
    if (cost_of(source).result != nullptr && (!is_aligned || std::exchange(is_epilogue, true))) {
      store(source);
    }
  }
  return within_limits({.element = recipe.element,
                        .shape = std::move(recipe.shape),
                        .formula = std::move(recipe.formula),
                        .sources = std::move(recipe.sources),
                        .is_cheap = recipe.is_cheap});
}

Operand Planner::produce(Element element, Shape shape, std::vector<Operand> sources,
                         Operand::Producer producer) {
  for (const Operand& source : sources) {
    settle(source);
  }
  return within_limits({.element = element,
                        .shape = std::move(shape),
                        .producer = std::move(producer),
                        .sources = std::move(sources)});
}

Operand Planner::produce_each(Element element, const Shape& shape, std::vector<Operand> sources,
                              Operand::Formula formula) {
  const auto producer = [this, shape, formula = std::move(formula)](const Sink& sink) {
    for_each(count_of(shape), [&](Expr position) {
      const Index index(shape, position);
      sink.write(index, formula(index));
    });
  };
  return produce(element, shape, std::move(sources), producer);
}

void Planner::settle(const Operand& operand) {
  if (!cost_of(operand).is_cheap) {
    store(operand);
  }
}

Memory Planner::store(const Operand& operand) {
  if (operand.memory() == nullptr) {
    store(operand, scratch(widened(operand.element()), operand.count()));
  }
  return *operand.memory();
}

void Planner::store(const Operand& operand, const Memory& memory) {
  copy(operand, memory);
  if (operand.memory() == nullptr) {
    *operand.state_ = {operand.element(), operand.shape(), memory};
  }
}

void Planner::copy(const Operand& operand, const Memory& memory) {
  const Operand* result = cost_of(operand).result;
  if (bytes_of(memory.format) < 4) {
    if (result != nullptr) {
      store(operand);
    }
    pack(operand, memory);
  } else if (result == nullptr) {
    for_each(operand.count(), [&](Expr index) { memory.store(index, operand.at_flat(index)); });
  } else {
    const auto write = [&](const Index& index, Expr value) {
      result->state_->made = convert(result->type(), value);
      const bool is_reshaped = !is_same(result->shape(), operand.shape());
      memory.store(index.flat, is_reshaped ? operand.at_flat(index.flat) : operand.at(index));
    };
    result->state_->producer({write, result == &operand ? std::optional(memory) : std::nullopt});
  }
}

void Planner::pack(const Operand& operand, const Memory& memory) {
  const int bytes = bytes_of(memory.format);
  const Size count = operand.count();
  for_each(groups_of(count, 4 / bytes), [&](Expr word) {
    const Expr first = word * (4 / bytes);
    Variable bits(0U);
    loop(min(4 / bytes, Expr(count) - first), [&](Expr part) {
      bits = bits | (encode(memory.format, operand.at_flat(first + part)) << (part * (8 * bytes)));
    });
    memory.set_word(word, bits);
  });
}

void Planner::copy_unless_in_place(const Operand& operand, const Memory& memory) {
  const size_t source = store(operand).use.slot;
  const size_t steps = plan_.steps.size();
  copy(operand, memory);
  if (plan_.steps.size() > steps) {
    plan_.steps.back().unless_same = {source, memory.use.slot};
  }
}

void Planner::launch(int threads, const Size& groups, FunctionRef<void()> body) {
  if (groups.is(0)) {
    return;
  }
  const Kernel kernel(threads);
  body();
  if (target_.cuts_long_loops) {
    detect_cut_loops();
  }
  Source source = print(kernel, groups, target_.language);
  if (source.buffers.size() > kMostBuffers || source.parameters.size() > kMostParameters) {
    throw Failure(FERRULE_UNSUPPORTED, "its kernel would take too many arguments");
  }
  add_step({std::move(source)});
}

void Planner::for_each(const Size& count, FunctionRef<void(Expr)> body) {
  launch(kThreads, groups_of(count, kThreads), [&] {
    const Expr index = group_index() * kThreads + thread_index();
    when(index < count, [&] { body(index); });
  });
}

/// Once such a device has ended one loop, it gives every later one a single turn.
void Planner::detect_cut_loops() {
  if (std::ranges::count(Kernel::current().statements(), Statement::kFor, &Statement::kind) == 0) {
    return;
  }
  if (!long_loop_) {
    long_loop_ = add_fault("a kernel ran for longer than this software driver allows");
  }
  Variable product(1);
  loop(reinterpret(Type::kI32, Expr::uniform(2U)), [&](Expr) { product = product * 3; });
  long_loop_->raise_if(product != 9);
}

}  // namespace ferrule::gpu
