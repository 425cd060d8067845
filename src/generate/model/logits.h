#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "device/span.h"
#include "generate/model/decoder_state.h"
#include "runtime/session.h"

namespace ferrule {

/// The small graphs that select tokens, on the device that a model leaves its logits on.
struct TokenSelector {
  /// `options` name the provider of that device.
  TokenSelector(const std::shared_ptr<Environment>& environment, const SessionOptions& options);

  Session best;
  Session log_sum_exp;
};

/// The logits that follow some sequences, on a device, with the memory to select among them. Each
/// sequence is in a slot, and results list the slots in the order that is asked for.
class Logits {
 public:
  using Slots = std::span<const size_t>;

  Logits(const TokenSelector& selector, const Device& device, int64_t slots, int64_t vocabulary);

  /// float32 [slots, 1, vocabulary]
  Datum& all() { return all_; }
  DeviceSpan<std::byte> of_slot(size_t slot) const;

  BestTokens best(size_t count, bool with_log_sum_exps, Slots slots);
  std::span<float> download(Slots slots);

 private:
  /// Results on the device, and their way to the host.
  template <typename T>
  struct Results {
    Datum on_device;
    std::vector<T> by_slot;
    std::vector<T> in_order;

    std::span<const T> download(Slots slots);
  };

  const TokenSelector& selector_;
  int64_t slots_;
  int64_t vocabulary_;
  Datum all_;
  Datum count_;  // Only its size is read.
  Results<int64_t> tokens_;
  Results<float> best_;
  Results<float> sums_;
  std::vector<float> downloaded_;
};

}  // namespace ferrule
