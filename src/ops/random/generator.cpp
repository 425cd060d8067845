#include "ops/random/generator.h"

#include <array>
#include <bit>
#include <cmath>

#include "base/system.h"

namespace ferrule {
namespace {

/// Marsaglia and Tsang's method: the bell curve is covered by layers of equal area. A point in a
/// random layer is nearly always under the layer above, and so under the curve without more ado.
class Ziggurat {
 public:
  Ziggurat() {
    widths_[0] = kLayerArea / density(kTailStart);
    widths_[1] = kTailStart;
    for (int layer = 2; layer < kLayers; ++layer) {
      const double below = widths_[layer - 1];
      widths_[layer] = std::sqrt(-2 * std::log(density(below) + kLayerArea / below));
    }
  }

  [[gnu::always_inline]] double draw(RandomGenerator generator) const {
    const uint64_t bits = generator.next();
    const size_t layer = bits % kLayers;
    const double x =
        static_cast<double>(static_cast<int64_t>(bits) >> 11) * 0x1p-52 * widths_[layer];
    return std::abs(x) < widths_[layer + 1] ? x : settle_edge(generator, layer, x);
  }

 private:
  /// With these, the last layer ends at the top of the curve.
  static constexpr int kLayers = 256;
  static constexpr double kTailStart = 3.6541528853610088;
  static constexpr double kLayerArea = 4.92867323399e-3;

  static double density(double x) { return std::exp(-0.5 * x * x); }

  /// For the one point in seventy that may be above the curve.
  [[gnu::noinline]] double settle_edge(RandomGenerator generator, size_t layer, double x) const {
    if (layer == 0) {
      return std::copysign(draw_from_tail(generator), x);
    }
    const double y = std::lerp(density(widths_[layer]), density(widths_[layer + 1]),
                               generator.uniform<double>());
    return y < density(x) ? x : draw(generator);
  }

  static double draw_from_tail(RandomGenerator& generator) {
    while (true) {
      const double excess = -std::log(1 - generator.uniform<double>()) / kTailStart;
      if (-2 * std::log(1 - generator.uniform<double>()) > excess * excess) {
        return kTailStart + excess;
      }
    }
  }

  /// Half the width of each layer, from the bottom up, and then zero.
  std::array<double, kLayers + 1> widths_{};
};

uint64_t read_seed(const Attributes& attributes) {
  const auto* integer = std::get_if<int64_t>(&attributes.find("seed")->data);
  return integer != nullptr ? *integer : std::bit_cast<uint32_t>(attributes.real("seed"));
}

// Made as the library loads: a child of a fork would wait for ever for one that was half made.
const Ziggurat ziggurat;

}  // namespace

template <typename T>
void fill_normal(RandomGenerator run, int64_t first, double mean, double deviation,
                 std::span<T> values) {
  for (T& value : values) {
    value = static_cast<T>(mean + deviation * ziggurat.draw(run.for_element(first++)));
  }
}

template void fill_normal(RandomGenerator, int64_t, double, double, std::span<float>);
template void fill_normal(RandomGenerator, int64_t, double, double, std::span<double>);

RandomSource::RandomSource(const Attributes& attributes)
    : is_seeded_(attributes.has("seed")),
      seed_(is_seeded_
                ? read_seed(attributes)
                : RandomGenerator(now_nanoseconds()).next() ^ reinterpret_cast<uintptr_t>(this)) {}

RandomGenerator RandomSource::next_run() const {
  // Without a seed, the children of a fork should not all draw the same values.
  return RandomGenerator(seed_)
      .for_element(is_seeded_ ? 0 : process_id())
      .for_element(runs_.fetch_add(1, std::memory_order_relaxed));
}

}  // namespace ferrule
