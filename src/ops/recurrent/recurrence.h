#pragma once

// The loop over time that RNN, GRU and LSTM share, for float and double. Its caller supplies the
// products and the activations, so the portable kernel and a tuned one differ only in those.

#include <cstdint>

#include "base/team.h"
#include "ops/linear/product.h"
#include "ops/recurrent/settings.h"

namespace ferrule {

/// The matrices of one direction.
enum class WeightPart {
  kInput,      ///< W.
  kState,      ///< R, less the next part.
  kCandidate,  ///< The last third of a GRU's R, if it resets before the product. Else empty.
};

/// The rows that a part has in its direction's W or R.
IndexRange rows_of(WeightPart part, const RecurrentSettings& settings, int64_t hidden);

/// DynamicQuantizeLSTM's W or R as LSTM takes it: float32 [directions, 4 * hidden, depth].
Tensor dequantized_weights(const Tensor& weights, const Tensor& scale, const Tensor& zero);

/// Two threads may use it at once, each for one direction.
template <typename T>
class RecurrentArithmetic {
 public:
  /// Overwrites `c` with the product of `rows` dense rows of `a` and the transpose of a part.
  virtual void product(Team& team, int64_t direction, WeightPart part, const T* a, int64_t rows,
                       T* c) const = 0;

  virtual void activate(const GateFunction& function, T* values, int64_t count) const {
    function.apply(values, count);
  }

 protected:
  ~RecurrentArithmetic() = default;
};

struct RecurrentSizes {
  int64_t steps;
  int64_t batch;
  int64_t input;
  int64_t hidden;
};

/// The operands, with time first. All but `x` may be null.
template <typename T>
struct RecurrentOperands {
  const T* x;
  const T* bias;
  const int32_t* lengths;
  const T* initial_state;
  const T* initial_cell;
  const T* peepholes;
  T* states;
  T* last_state;
  T* last_cell;
};

/// In elements. Throws if it is more than could be allocated.
int64_t recurrence_scratch(const RecurrentSettings& settings, const RecurrentSizes& sizes);

/// Past a sequence's length its states are zero, and so are the last ones of an empty sequence.
/// The batch must not be empty.
template <typename T>
void run_recurrence(Team& team, const RecurrentSettings& settings, const RecurrentSizes& sizes,
                    const RecurrentOperands<T>& operands, const RecurrentArithmetic<T>& arithmetic,
                    T* scratch);

}  // namespace ferrule
