#pragma once

namespace ferrule {

/// The instructions that this processor has and that the system lets programs use.
struct Processor {
  bool ssse3 = false;
  bool avx2 = false;  ///< With FMA and BMI2.
  bool avx2_vnni = false;
  bool avx512 = false;  ///< With VL, DQ and BW.
  bool avx512_vnni = false;
  bool neon_dot = false;
  /// It multiplies vectors of 16-bit integers as often as vectors of floats. AMD's did not, until
  /// Zen 3.
  bool quick_pairs = false;
};

Processor this_processor();

}  // namespace ferrule
