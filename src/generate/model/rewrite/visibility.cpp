#include "generate/model/rewrite/visibility.h"

#include <algorithm>

#include "base/error.h"
#include "ops/attention/attention.h"

namespace ferrule {
namespace {

/// For each query and key of a trial, whether the one is kept from the other.
class HiddenKeys {
 public:
  HiddenKeys(const Masking& masking, const ProbeCase& trial)
      : trial_(trial), hidden_(trial.width * trial.total()) {
    for (const Masking::Term& term : masking.terms) {
      apply(term);
    }
    if (masking.fused != nullptr) {
      apply(*masking.fused);
    }
  }

  int64_t count() const { return std::ranges::count(hidden_, 1); }

  bool is_causal(int64_t window) const {
    std::vector<uint8_t> expected(hidden_.size());
    hide_outside(expected, trial_.past, window);
    return hidden_ == expected;
  }

 private:
  void hide_outside(std::vector<uint8_t>& hidden, int64_t first_position, int64_t window) const {
    for (int64_t query = 0; query < trial_.width; ++query) {
      for (int64_t key = 0; key < trial_.total(); ++key) {
        const int64_t distance = first_position + query - key;
        hidden[query * trial_.total() + key] |= distance < 0 || (window > 0 && distance >= window);
      }
    }
  }

  const Tensor& data_of(const Value* value) const {
    const Tensor& data = trial_.probe.data(value);
    if (!data) {
      refuse("its mask depends on the tokens");
    }
    return data;
  }

  static bool hides(const Masking::Term& term, double element) {
    if (term.kind != Masking::Term::kAdded) {
      return (element != 0) == (term.kind == Masking::Term::kKeepsWhereFalse);
    }
    const bool is_low = element * term.factor <= kHidingScore;
    if (element != 0 && !is_low) {
      refuse("it adds a bias to the scores, and not only a mask");
    }
    return is_low;
  }

  void apply(const Masking::Term& term) {
    const Tensor& data = data_of(term.value);
    const int64_t keys = data.rank() > 0 ? data.dimension(-1) : 1;
    const int64_t queries = data.rank() > 1 ? data.dimension(-2) : 1;
    const std::vector<double> elements = data.numbers();
    for (int64_t index = queries * keys; index < data.size(); ++index) {
      if (hides(term, elements[index]) != hides(term, elements[index - queries * keys])) {
        refuse("its mask differs between heads or rows");
      }
    }
    for (int64_t query = 0; query < trial_.width; ++query) {
      const double* line = &elements[queries > 1 ? query * keys : 0];
      for (int64_t key = 0; key < trial_.total(); ++key) {
        hidden_[query * trial_.total() + key] |= hides(term, line[keys > 1 ? key : 0]);
      }
    }
  }

  void apply(const Node& fused) {
    const auto is_whole = [&](int64_t length) { return length == trial_.total(); };
    if (const Value* lengths = fused.input(AttentionInput::kKeyLengths);
        lengths != nullptr && !std::ranges::all_of(data_of(lengths).integers(), is_whole)) {
      refuse("it leaves out some keys");
    }
    const AttentionSettings settings(fused.attributes);
    if (settings.causal != AttentionSettings::Causal::kNone) {
      hide_outside(hidden_, settings.causal_offset(trial_.width, trial_.total(), trial_.total()),
                   settings.window);
    }
  }

  const ProbeCase& trial_;
  std::vector<uint8_t> hidden_;
};

}  // namespace

int64_t causal_window(const Masking& masking, std::span<const ProbeCase* const> trials) {
  const int64_t hidden = HiddenKeys(masking, *trials.front()).count();
  const int64_t window = hidden > 0 ? trials.front()->total() - hidden : 0;
  for (const ProbeCase* trial : trials) {
    if (!HiddenKeys(masking, *trial).is_causal(window)) {
      refuse("its mask is not causal, with {} tokens after {}", trial->width, trial->past);
    }
  }
  return window;
}

}  // namespace ferrule
