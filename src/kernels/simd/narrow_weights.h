#pragma once

// What makes the micro-kernel one for float16 and bfloat16 weights.

#include <array>

#include "kernels/simd/multiply.h"

HWY_BEFORE_NAMESPACE();
namespace ferrule::kernels::FERRULE_ISA {

/// Whether one instruction widens a vector of float16.
inline constexpr bool kWidensWeights =
    HWY_ARCH_X86 ? HWY_TARGET <= HWY_AVX2 : HWY_ARCH_ARM_A64 && HWY_TARGET == HWY_NEON;

template <typename Narrow>
struct NarrowElements : FloatElements {
  static constexpr int kWeightsInFloat = 2;

  static HWY_INLINE Vector read(const float* weights) {
    const hn::Rebind<Narrow, Floats> narrow;
    return hn::PromoteTo(kFloats, hn::LoadU(narrow, reinterpret_cast<const Narrow*>(weights)));
  }

  /// On some processors widening takes turns with multiplying. So a few tiles each widen the panel
  /// in their registers, and more share one copy in the first cache.
  static HWY_NOINLINE void multiply_panel(const TileHeights& heights, Walk& walk) {
    constexpr int64_t kMostWideningTiles = 2;
    if (heights.tiles <= kMostWideningTiles && walk.columns == kPanelWidth) {
      return multiply_panel_of<NarrowElements, kPanelVectors>(heights, walk);
    }
    HWY_ALIGN std::array<float, size_t{kPanelDepth} * kPanelWidth> wide;
    const int64_t count = walk.product.a.segments * walk.product.a.depth * kPanelWidth;
    const float* narrow = walk.panel;
    for (int64_t index = 0; index < count; index += kPanelWidth, narrow += kPanelWidth / 2) {
      FERRULE_UNROLL
      for (int64_t v = 0; v < kPanelVectors; ++v) {
        store(read(narrow + v * kLanes / 2), &wide[index + v * kLanes]);
      }
    }
    walk.panel = wide.data();
    FERRULE_ISA::multiply_panel<FloatElements>(heights, walk);
    walk.panel = nullptr;
  }
};

/// A template, so that the narrow kernels are compiled only where they are used.
template <bool kWidens = kWidensWeights>
void multiply_floats(const Product& product) {
  if constexpr (kWidens) {
    if (product.b_type == WeightType::kFloat16) {
      return multiply_panels<NarrowElements<hwy::float16_t>>(product);
    }
    if (product.b_type == WeightType::kBfloat16) {
      return multiply_panels<NarrowElements<hwy::bfloat16_t>>(product);
    }
  }
  multiply_panels<FloatElements>(product);
}

}  // namespace ferrule::kernels::FERRULE_ISA
HWY_AFTER_NAMESPACE();
