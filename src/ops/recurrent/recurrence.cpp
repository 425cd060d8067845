#include "ops/recurrent/recurrence.h"

#include <algorithm>

#include "graph/dispatch.h"
#include "ops/elementwise/scalar.h"
#include "support/byte_range.h"

namespace ferrule {
namespace {

using Cell = RecurrentSettings::Cell;

/// Up to this many multiply-adds in a step, two directions do better with a thread each than with
/// a join at every step.
constexpr int64_t kSmallStep = 1 << 20;

/// The sizes of the pieces of one direction's scratch.
struct Workspace {
  Workspace(const RecurrentSettings& settings, const RecurrentSizes& sizes)
      : inputs(element_count(Shape{sizes.steps, sizes.batch, settings.gates(), sizes.hidden})),
        gates(element_count(Shape{sizes.batch, settings.gates(), sizes.hidden})),
        state(sizes.batch * sizes.hidden),
        rounded(settings.is_quantized ? std::max(sizes.steps * sizes.batch * sizes.input, state)
                                      : 0) {}

  int64_t total() const { return inputs + gates + 3 * state + rounded; }

  int64_t inputs;
  int64_t gates;
  int64_t state;
  int64_t rounded;
};

/// What DynamicQuantizeLinear and then DequantizeLinear would give.
template <typename T>
void round_to_bytes(const T* values, int64_t count, T* result) {
  T low = 0;
  T high = 0;
  for (int64_t index = 0; index < count; ++index) {
    low = std::min(low, values[index]);
    high = std::max(high, values[index]);
  }
  const T scale = covering_scale(low, high);
  const T zero = rounded(-low / scale);
  for (int64_t index = 0; index < count; ++index) {
    result[index] = clipped<T>(rounded(values[index] / scale), -zero, 255 - zero) * scale;
  }
}

/// One direction's way through the sequences.
template <typename T>
class Sweep {
 public:
  Sweep(const RecurrentSettings& settings, const RecurrentSizes& sizes,
        const RecurrentOperands<T>& operands, const RecurrentArithmetic<T>& arithmetic,
        int64_t direction, T* scratch)
      : settings_(settings),
        sizes_(sizes),
        operands_(operands),
        arithmetic_(arithmetic),
        direction_(direction),
        hidden_(sizes.hidden),
        width_(settings.gates() * hidden_),
        space_(settings, sizes),
        inputs_(scratch + direction * space_.total()),
        gates_(inputs_ + space_.inputs),
        state_(gates_ + space_.gates),
        cell_(state_ + space_.state),
        spare_(cell_ + space_.state),
        rounded_(spare_ + space_.state) {}

  /// Multiplies the inputs of all time steps by W at once, and sets the first state.
  void begin(Team& team, int64_t longest) const {
    product(team, WeightPart::kInput, operands_.x, longest * sizes_.batch, inputs_);
    start_from(operands_.initial_state, state_);
    start_from(operands_.initial_cell, cell_);
    for (int64_t row = 0; row < sizes_.batch; ++row) {
      if (length(row) == 0) {
        std::fill_n(state_ + row * hidden_, hidden_, 0);
        std::fill_n(cell_ + row * hidden_, hidden_, 0);
        finish(row);
      }
      for (int64_t time = length(row); operands_.states && time < sizes_.steps; ++time) {
        std::fill_n(output(time, row), hidden_, 0);
      }
    }
  }

  void advance(Team& team, int64_t step) const {
    product(team, WeightPart::kState, state_, sizes_.batch, gates_);
    if (settings_.cell == Cell::kLstm) {
      for_each_row(team, step, &Sweep::lstm);
    } else if (settings_.cell == Cell::kSimple) {
      for_each_row(team, step, &Sweep::simple);
    } else if (settings_.resets_before_product) {
      for_each_row(team, step, &Sweep::gru_reset);
      product(team, WeightPart::kCandidate, cell_, sizes_.batch, spare_);
      for_each_row(team, step, &Sweep::gru_update);
    } else {
      for_each_row(team, step, &Sweep::gru_linear);
    }
  }

 private:
  /// A sequence at one moment. `input` is its share of the product by W, where its gates are made.
  struct Row {
    int64_t index;
    int64_t time;
    bool is_last;
    T* input;
    T* state;
    T* cell;
  };

  int64_t length(int64_t row) const {
    return operands_.lengths != nullptr ? operands_.lengths[row] : sizes_.steps;
  }

  T* output(int64_t time, int64_t row) const {
    const int64_t slab = time * settings_.directions() + direction_;
    return operands_.states + slab * space_.state + row * hidden_;
  }

  void start_from(const T* initial, T* values) const {
    if (initial != nullptr) {
      std::copy_n(initial + direction_ * space_.state, space_.state, values);
    } else {
      std::fill_n(values, space_.state, 0);
    }
  }

  void product(Team& team, WeightPart part, const T* a, int64_t rows, T* c) const {
    if (settings_.is_quantized) {
      round_to_bytes(a, rows * (part == WeightPart::kInput ? sizes_.input : hidden_), rounded_);
      a = rounded_;
    }
    arithmetic_.product(team, direction_, part, a, rows, c);
  }

  void for_each_row(Team& team, int64_t step, void (Sweep::*body)(const Row&) const) const {
    const bool reverses =
        direction_ == 1 || settings_.direction == RecurrentSettings::Direction::kReverse;
    team.for_range(sizes_.batch, 8 * width_, [&](int64_t begin, int64_t end) {
      for (int64_t row = begin; row < end; ++row) {
        if (const int64_t left = length(row) - 1 - step; left >= 0) {
          const int64_t time = reverses ? left : step;
          (this->*body)({row, time, left == 0, inputs_ + (time * sizes_.batch + row) * width_,
                         state_ + row * hidden_, cell_ + row * hidden_});
        } else if (left == -1) {
          // From here on it has no say in how the other sequences' states are rounded.
          std::fill_n(state_ + row * hidden_, hidden_, 0);
        }
      }
    });
  }

  void emit(const Row& row) const {
    if (operands_.states != nullptr) {
      std::copy_n(row.state, hidden_, output(row.time, row.index));
    }
    if (row.is_last) {
      finish(row.index);
    }
  }

  void finish(int64_t row) const {
    const int64_t place = direction_ * space_.state + row * hidden_;
    if (operands_.last_state != nullptr) {
      std::copy_n(state_ + row * hidden_, hidden_, operands_.last_state + place);
    }
    if (operands_.last_cell != nullptr) {
      std::copy_n(cell_ + row * hidden_, hidden_, operands_.last_cell + place);
    }
  }

  static void add(T* sums, const T* terms, int64_t count) {
    for (int64_t index = 0; index < count; ++index) {
      sums[index] += terms[index];
    }
  }

  void add_products(T* sums, const T* a, const T* b) const {
    for (int64_t index = 0; index < hidden_; ++index) {
      sums[index] += a[index] * b[index];
    }
  }

  /// The bias holds that of W, and then that of R.
  void add_bias(T* sums, int64_t first, int64_t count) const {
    if (operands_.bias != nullptr) {
      add(sums, operands_.bias + direction_ * 2 * width_ + first, count);
    }
  }

  /// Completes the sums of the row's first gates with the product by R and both biases.
  void sum_gates(const Row& row, int64_t gates) const {
    const int64_t stride = rows_of(WeightPart::kState, settings_, hidden_).size();
    add(row.input, gates_ + row.index * stride, gates * hidden_);
    add_bias(row.input, 0, gates * hidden_);
    add_bias(row.input, width_, gates * hidden_);
  }

  void open(size_t function, T* sums, int64_t gates = 1) const {
    const T bound = settings_.clip;
    if (bound != kHighest<T>) {
      std::transform(sums, sums + gates * hidden_, sums,
                     [bound](T sum) { return clipped(sum, -bound, bound); });
    }
    arithmetic_.activate(settings_.functions[direction_][function], sums, gates * hidden_);
  }

  void simple(const Row& row) const {
    sum_gates(row, 1);
    open(0, row.input);
    std::copy_n(row.input, hidden_, row.state);
    emit(row);
  }

  void lstm(const Row& row) const {
    T* input = row.input;
    T* output = input + hidden_;
    T* forget = output + hidden_;
    T* candidate = forget + hidden_;
    sum_gates(row, 4);
    const T* peepholes = operands_.peepholes;
    if (peepholes != nullptr) {
      peepholes += direction_ * 3 * hidden_;
      add_products(input, peepholes, row.cell);
      add_products(forget, peepholes + 2 * hidden_, row.cell);
      open(0, input);
      open(0, forget);
    } else {
      open(0, input, 3);
    }
    if (settings_.couples_gates) {
      std::transform(input, input + hidden_, forget, [](T gate) { return 1 - gate; });
    }
    open(1, candidate);
    for (int64_t unit = 0; unit < hidden_; ++unit) {
      row.cell[unit] = forget[unit] * row.cell[unit] + input[unit] * candidate[unit];
    }
    if (peepholes != nullptr) {
      add_products(output, peepholes + hidden_, row.cell);
      open(0, output);
    }
    // ONNX Runtime does not clip the cell on its way out, and neither does this.
    std::copy_n(row.cell, hidden_, row.state);
    arithmetic_.activate(settings_.functions[direction_][2], row.state, hidden_);
    for (int64_t unit = 0; unit < hidden_; ++unit) {
      row.state[unit] *= output[unit];
    }
    emit(row);
  }

  // A GRU's gates are the update, the reset and the candidate. It has no cell, so that memory holds
  // the state once it is reset.

  void gru_reset(const Row& row) const {
    sum_gates(row, 2);
    open(0, row.input, 2);
    const T* reset = row.input + hidden_;
    for (int64_t unit = 0; unit < hidden_; ++unit) {
      row.cell[unit] = reset[unit] * row.state[unit];
    }
  }

  void gru_update(const Row& row) const {
    T* candidate = row.input + 2 * hidden_;
    add(candidate, spare_ + row.index * hidden_, hidden_);
    add_bias(candidate, width_ + 2 * hidden_, hidden_);
    gru_blend(row);
  }

  void gru_linear(const Row& row) const {
    sum_gates(row, 2);
    open(0, row.input, 2);
    T* recurrent = gates_ + row.index * width_ + 2 * hidden_;
    add_bias(recurrent, width_ + 2 * hidden_, hidden_);
    add_products(row.input + 2 * hidden_, row.input + hidden_, recurrent);
    gru_blend(row);
  }

  void gru_blend(const Row& row) const {
    const T* update = row.input;
    T* candidate = row.input + 2 * hidden_;
    add_bias(candidate, 2 * hidden_, hidden_);
    open(1, candidate);
    for (int64_t unit = 0; unit < hidden_; ++unit) {
      row.state[unit] = (1 - update[unit]) * candidate[unit] + update[unit] * row.state[unit];
    }
    emit(row);
  }

  const RecurrentSettings& settings_;
  const RecurrentSizes& sizes_;
  const RecurrentOperands<T>& operands_;
  const RecurrentArithmetic<T>& arithmetic_;
  int64_t direction_;
  int64_t hidden_;
  int64_t width_;
  Workspace space_;
  T* inputs_;  // [steps, batch, width]
  T* gates_;   // [batch, the rows of WeightPart::kState]
  T* state_;   // [batch, hidden], as are the next two
  T* cell_;
  T* spare_;
  T* rounded_;
};

int64_t longest_length(const RecurrentSizes& sizes, const int32_t* lengths) {
  if (lengths == nullptr) {
    return sizes.steps;
  }
  int64_t longest = 0;
  for (const int32_t length : std::span(lengths, sizes.batch)) {
    require(length >= 0 && length <= sizes.steps, "a sequence length is {}, but there are {} steps",
            length, sizes.steps);
    longest = std::max<int64_t>(longest, length);
  }
  return longest;
}

}  // namespace

IndexRange rows_of(WeightPart part, const RecurrentSettings& settings, int64_t hidden) {
  const int64_t width = settings.gates() * hidden;
  const int64_t split = settings.resets_before_product ? 2 * hidden : width;
  switch (part) {
    case WeightPart::kInput: return {0, width};
    case WeightPart::kState: return {0, split};
    default: return {split, width};
  }
}

Tensor dequantized_weights(const Tensor& weights, const Tensor& scale, const Tensor& zero) {
  const int64_t depth = weights.shape()[1];
  const int64_t width = weights.shape()[2];
  Tensor result(ElementType::kFloat32, {weights.shape()[0], width, depth});
  dispatch<kBytes>(weights.element(), [&]<typename T>() {
    for (int64_t row = 0; depth > 0 && row < weights.shape()[0] * width; ++row) {
      const int64_t direction = row / width;
      const float unit = scale.data<float>()[scale.rank() == 2 ? row : direction];
      const T origin = zero.data<T>()[zero.rank() == 2 ? row : direction];
      const T* column = weights.data<T>() + direction * depth * width + row % width;
      float* values = result.data<float>() + row * depth;
      for (int64_t index = 0; index < depth; ++index) {
        values[index] = static_cast<float>(column[index * width] - origin) * unit;
      }
    }
  });
  return result;
}

int64_t recurrence_scratch(const RecurrentSettings& settings, const RecurrentSizes& sizes) {
  return element_count(Shape{settings.directions(), Workspace(settings, sizes).total()});
}

template <typename T>
void run_recurrence(Team& team, const RecurrentSettings& settings, const RecurrentSizes& sizes,
                    const RecurrentOperands<T>& operands, const RecurrentArithmetic<T>& arithmetic,
                    T* scratch) {
  const int64_t longest = longest_length(sizes, operands.lengths);
  const auto sweep = [&](Team& workers, int64_t direction) {
    const Sweep<T> way(settings, sizes, operands, arithmetic, direction, scratch);
    way.begin(workers, longest);
    for (int64_t step = 0; step < longest; ++step) {
      team.check_cancelled();
      way.advance(workers, step);
    }
  };
  const int64_t weights = settings.gates() * sizes.hidden * sizes.hidden;
  if (settings.directions() == 2 && weights <= kSmallStep / sizes.batch) {
    team.for_range(2, longest * sizes.batch * weights, [&](int64_t begin, int64_t end) {
      Team alone;
      for (int64_t direction = begin; direction < end; ++direction) {
        sweep(alone, direction);
      }
    });
    return;
  }
  for (int64_t direction = 0; direction < settings.directions(); ++direction) {
    sweep(team, direction);
  }
}

template void run_recurrence(Team&, const RecurrentSettings&, const RecurrentSizes&,
                             const RecurrentOperands<float>&, const RecurrentArithmetic<float>&,
                             float*);
template void run_recurrence(Team&, const RecurrentSettings&, const RecurrentSizes&,
                             const RecurrentOperands<double>&, const RecurrentArithmetic<double>&,
                             double*);

}  // namespace ferrule
